//! The types of an array's elements.

use half::f16;
use std::fmt;

/// A Rust type that an array can hold.
pub trait Element: bytemuck::NoUninit {
    /// Its name at run time.
    const TYPE: ElementType;

    /// Reads one from its little-endian bytes, of which there must be the right number.
    fn from_bytes(bytes: &[u8]) -> Self;
}

macro_rules! element_types {
    ($($variant:ident $rust:ty, $cpp:literal, $numpy:literal, $code:literal, $read:expr;)*) => {
        /// The type of an array's elements. It prints as NumPy names it.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub enum ElementType {
            $(#[doc = concat!("`", $cpp, "` in C++, `", $numpy, "` in NumPy.")] $variant,)*
        }

        impl ElementType {
            /// Every type.
            pub const ALL: &[ElementType] = &[$(ElementType::$variant),*];

            /// The size of one element in bytes, which is also its alignment on a tile.
            #[inline]
            pub const fn size(self) -> usize {
                match self { $(ElementType::$variant => size_of::<$rust>(),)* }
            }

            /// Its name in a vertex class.
            pub const fn cpp_name(self) -> &'static str {
                match self { $(ElementType::$variant => $cpp,)* }
            }

            /// Its name in NumPy.
            pub const fn numpy_name(self) -> &'static str {
                match self { $(ElementType::$variant => $numpy,)* }
            }

            /// Its NumPy type string, without the byte order.
            pub const fn numpy_code(self) -> &'static str {
                match self { $(ElementType::$variant => $code,)* }
            }
        }

        $(impl Element for $rust {
            const TYPE: ElementType = ElementType::$variant;

            #[inline]
            fn from_bytes(bytes: &[u8]) -> $rust {
                $read(bytes)
            }
        })*
    };
}

element_types! {
    Bool bool, "bool", "bool", "b1", |bytes| u8::from_bytes(bytes) != 0;
    I8 i8, "signed char", "int8", "i1", bytemuck::pod_read_unaligned;
    U8 u8, "unsigned char", "uint8", "u1", bytemuck::pod_read_unaligned;
    I16 i16, "short", "int16", "i2", bytemuck::pod_read_unaligned;
    U16 u16, "unsigned short", "uint16", "u2", bytemuck::pod_read_unaligned;
    I32 i32, "int", "int32", "i4", bytemuck::pod_read_unaligned;
    U32 u32, "unsigned int", "uint32", "u4", bytemuck::pod_read_unaligned;
    I64 i64, "long long", "int64", "i8", bytemuck::pod_read_unaligned;
    U64 u64, "unsigned long long", "uint64", "u8", bytemuck::pod_read_unaligned;
    F16 f16, "half", "float16", "f2", bytemuck::pod_read_unaligned;
    F32 f32, "float", "float32", "f4", bytemuck::pod_read_unaligned;
    F64 f64, "double", "float64", "f8", bytemuck::pod_read_unaligned;
}

const _: () = assert!(cfg!(target_endian = "little"), "arrays borrow the host's own bytes");

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.numpy_name())
    }
}

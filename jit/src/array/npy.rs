//! NumPy's .npy files.

use super::{Array, ElementType, Shape};
use crate::array::write_whole;
use crate::{Error, Result};
use npyz::{DType, Endianness, NpyHeader, Order, WriterBuilder};
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::ops::Range;
use std::path::Path;

/// NumPy itself refuses a longer header.
const MAX_HEADER: usize = 10_000;
/// Enough for a structured type to be named in a message.
const MAX_BRACKETS: usize = 8;

fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// What the start of a .npy file says of the data after it.
pub(crate) struct Header {
    pub element: ElementType,
    pub dimensions: Vec<usize>,
    pub big_endian: bool,
    pub fortran_order: bool,
}

impl Header {
    /// Reads a header, and leaves the reader at the data.
    pub fn read(reader: &mut impl Read) -> io::Result<Header> {
        let header = NpyHeader::from_reader(&checked_header_bytes(reader)?[..])
            .map_err(|error| invalid(format!("the .npy header is damaged: {error}")))?;
        let unsupported = || {
            let found = header.dtype().descr();
            invalid(format!("the elements are {found}; expected bool, integers or floats"))
        };
        let DType::Plain(code) = header.dtype() else { return Err(unsupported()) };
        let name = format!("{}{}", code.type_char(), code.size_field());
        let element = ElementType::ALL.iter().find(|element| element.numpy_code() == name);
        let size = |&dimension| usize::try_from(dimension).unwrap_or(usize::MAX);
        Ok(Header {
            element: *element.ok_or_else(unsupported)?,
            dimensions: header.shape().iter().map(size).collect(),
            big_endian: code.endianness() == Endianness::Big,
            fortran_order: header.order() == Order::Fortran,
        })
    }

    /// Writes the header of little-endian data.
    pub fn write(
        writer: &mut (impl Write + ?Sized),
        element: ElementType,
        dimensions: &[usize],
        fortran_order: bool,
    ) -> io::Result<()> {
        let byte_order = if element.size() == 1 { '|' } else { '<' };
        let code = format!("{byte_order}{}", element.numpy_code());
        let dimensions: Vec<u64> = dimensions.iter().map(|&size| size as u64).collect();
        npyz::WriteOptions::new_header_only()
            .dtype(DType::Plain(code.parse().map_err(io::Error::other)?))
            .shape(&dimensions)
            .order(if fortran_order { Order::Fortran } else { Order::C })
            .writer(writer)
            .write_header_only()
            .map(drop)
    }

    /// The size of the data in bytes.
    pub fn data_size(&self) -> usize {
        self.dimensions.iter().copied().fold(self.element.size(), usize::saturating_mul)
    }

    /// The shape of the array.
    pub fn shape(&self) -> Shape {
        Shape::Dense(self.dimensions.clone())
    }

    /// Reads these bytes of the data, which come next, as little-endian elements. The file must
    /// end where the data does.
    pub fn read_part(
        &self,
        reader: &mut impl Read,
        part: Range<usize>,
        bytes: &mut Vec<u8>,
    ) -> io::Result<()> {
        let end = part.start + reader.take(part.len() as u64).read_to_end(bytes)?;
        if end < part.end {
            return Err(self.mismatch(&format!("but the file ends after {end}")));
        }
        if end == self.data_size() && reader.read(&mut [0])? != 0 {
            return Err(self.mismatch("but the file holds more; expected one array"));
        }
        if self.big_endian {
            bytes.chunks_exact_mut(self.element.size()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    fn mismatch(&self, found: &str) -> io::Error {
        let (element, shape, size) = (self.element, self.shape(), self.data_size());
        invalid(format!("an array of {element} with shape {shape} takes {size} bytes, {found}"))
    }
}

/// npyz allocates the length that a header claims, recurses on its brackets and multiplies its
/// dimensions unchecked, so all three are bounded first.
fn checked_header_bytes(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut take = |count: usize, bytes: &mut Vec<u8>| {
        reader.take(count as u64).read_to_end(bytes).map(|read| read == count)
    };
    if !take(8, &mut bytes)? || !bytes.starts_with(b"\x93NUMPY") {
        return Err(invalid("not a .npy file; expected one array, as numpy.save writes it"));
    }
    take(if bytes[6] == 1 { 2 } else { 4 }, &mut bytes)?;
    let length = bytes[8..].iter().rev().fold(0, |length, &byte| length << 8 | usize::from(byte));
    if length > MAX_HEADER {
        return Err(invalid(format!("the .npy header claims {length} bytes, over {MAX_HEADER}")));
    }
    let start = bytes.len();
    if !take(length, &mut bytes)? {
        return Err(invalid("the file ends inside its .npy header"));
    }
    let text = String::from_utf8_lossy(&bytes[start..]);
    if text.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err(invalid("the elements are records; expected bool, integers or floats"));
    }
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let product =
        |product: u64, digits: &str| product.checked_mul(digits.parse::<u64>().ok()?.max(1));
    match numbers.into_iter().try_fold(1, product) {
        Some(_) => Ok(bytes),
        None => Err(invalid("the .npy header claims more elements than any file holds")),
    }
}

/// Reorders elements whose first index varies fastest so that the last does.
fn to_c_order(bytes: &[u8], size: usize, dimensions: &[usize]) -> Vec<u8> {
    let mut stride = size;
    let mut axes = Vec::new();
    for &dimension in dimensions.iter().filter(|&&dimension| dimension > 1) {
        axes.push((dimension, stride));
        stride *= dimension;
    }
    let mut ordered = Vec::with_capacity(bytes.len());
    for mut index in 0..bytes.len() / size {
        let mut offset = 0;
        for &(dimension, stride) in axes.iter().rev() {
            offset += index % dimension * stride;
            index /= dimension;
        }
        ordered.extend_from_slice(&bytes[offset..][..size]);
    }
    ordered
}

impl Array<'_> {
    /// Reads a .npy file of any byte order and either layout.
    pub fn load(path: impl AsRef<Path>) -> Result<Array<'static>> {
        Array::load_at_most(path, usize::MAX)
    }

    /// Reads a .npy file, unless its header says that the data is over `limit` bytes.
    pub fn load_at_most(path: impl AsRef<Path>, limit: usize) -> Result<Array<'static>> {
        let path = path.as_ref();
        File::open(path)
            .and_then(|file| Array::read_npy(&mut BufReader::new(file), limit))
            .map_err(Error::file(path))
    }

    fn read_npy(reader: &mut impl Read, limit: usize) -> io::Result<Array<'static>> {
        let header = Header::read(reader)?;
        if header.data_size() > limit {
            return Err(header.mismatch(&format!("and at most {limit} fit")));
        }
        Array::read_data(&header, reader)
    }

    /// Reads all that follows a header.
    pub(crate) fn read_data(header: &Header, reader: &mut impl Read) -> io::Result<Array<'static>> {
        // The buffer grows with what is really there, whatever the header says.
        let mut bytes = Vec::new();
        header.read_part(reader, 0..header.data_size(), &mut bytes)?;
        if header.fortran_order {
            bytes = to_c_order(&bytes, header.element.size(), &header.dimensions);
        }
        Ok(Array { element: header.element, shape: header.shape(), bytes: bytes.into() })
    }

    /// Writes a .npy file, which appears whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        write_whole(path, |writer| self.write_npy(writer)).map_err(Error::file(path))
    }

    fn write_npy(&self, writer: &mut dyn Write) -> io::Result<()> {
        let Shape::Dense(dimensions) = &self.shape else {
            return Err(invalid("a .npy file cannot hold rows of different lengths"));
        };
        Header::write(writer, self.element, dimensions, false)?;
        writer.write_all(&self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    fn file(code: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text = format!("{{'descr': {code}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        [b"\x93NUMPY\x01\x00", &(text.len() as u16).to_le_bytes()[..], text.as_bytes(), data]
            .concat()
    }

    fn read(bytes: &[u8]) -> io::Result<Array<'static>> {
        Array::read_npy(&mut { bytes }, usize::MAX)
    }

    #[test]
    fn fortran_order_and_big_endian_are_put_right() {
        let array = read(&file("'>i2'", "True", "(2, 2)", &[0, 1, 0, 3, 0, 2, 1, 0])).unwrap();
        assert_eq!(array.to_rows::<i16>().unwrap(), [[1, 2], [3, 256]]);

        let data: Vec<u8> = (0..12).collect();
        let array = read(&file("'|u1'", "True", "(2, 1, 3, 2)", &data)).unwrap();
        assert_eq!(array.bytes(), [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]);

        assert!(read(&file("'>f4'", "True", "(3, 0)", &[])).unwrap().is_empty());
    }

    #[test]
    fn every_type_and_rank_survives_a_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        let mut random = fastrand::Rng::with_seed(1);
        for &element in ElementType::ALL {
            for shape in [Shape::SCALAR, 0.into(), 5.into(), [0, 3].into(), [2, 3, 4].into()] {
                let size = shape.elements() * element.size();
                let bytes: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
                let array = Array::from_bytes(element, shape, bytes).unwrap();
                array.save(&path).unwrap();
                assert_eq!(Array::load(&path).unwrap(), array);
            }
        }
    }

    #[test]
    fn bad_files_are_refused_with_their_cause() {
        let nested = format!("{}{}", "[".repeat(3000), "]".repeat(3000));
        let cases = [
            (b"1,2,3\n4,5,6\n".to_vec(), "not a .npy file"),
            (Vec::new(), "not a .npy file"),
            (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "claims 4294967295 bytes"),
            (b"\x93NUMPY\x01\x00\x40\x00{".to_vec(), "ends inside"),
            (file("'<f4'", "False", "(1000000000000,)", &[0; 8]), "the file ends after 8"),
            (file("'<f4'", "False", "(1,)", &[0; 8]), "holds more"),
            (file("'<f4'", "False", "(4294967296, 4294967296, 0)", &[]), "more elements"),
            (file("'<f4'", "False", "(-1,)", &[]), "damaged"),
            (file("'<c8'", "False", "()", &[0; 8]), "the elements are '<c8'"),
            (file("'|O'", "False", "()", &[0; 8]), "the elements are '|O'"),
            (file(&nested, "False", "()", &[]), "records"),
        ];
        for (bytes, expected) in cases {
            let message = read(&bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_alone() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.npy");
        fs::write(&path, "old").unwrap();
        let error = Array::from_rows(&[vec![1], vec![]]).save(&path).unwrap_err();
        assert!(error.to_string().ends_with("rows of different lengths"));
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

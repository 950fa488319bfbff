//! The constants of the architecture, under the names that the SDK's headers give them.

use ipujit_host::sync::LazyLock;
use ipujit_isa::memory_map::{BANK, BASE, END, INTERLEAVED, SIZE};
use ipujit_isa::{Arch, Csr, CsrField, Role, SYNC_ZONE_LOCAL, WORKERS, flag_names};

const KIB: u32 = 1024;

const PARAMETERS: &[(&str, u32)] = &[
    ("CTXT_WORKERS", WORKERS as u32),
    ("CTXT_TOTAL", WORKERS as u32 + 1),
    ("CTXT_TOTAL_BITWIDTH", 3),
    ("TEXCH_SYNCZONE_LOCAL", SYNC_ZONE_LOCAL),
    ("TEXCPT_ENUM_BITWIDTH", 4),
    ("TDBG_TOTAL_CHANNELS_CEIL_LOG2", 1),
    // Registers.
    ("MRF_GP_REGISTERS", 12),
    ("ARF_GP_REGISTERS", 8),
    ("TRF_ACCESS_SIZE_SINGLE", 1),
    ("TRF_ACCESS_SIZE_PAIR", 2),
    ("TRF_ACCESS_SIZE_QUAD", 4),
    ("TRF_ACCESS_SIZE_MAX", 4),
    ("TREG_UPPER_CSR_SPACE_BASE", Csr::UPPER),
    ("TREG_REPEAT_COUNT_WIDTH", 16),
    ("TREG_CCCS_WEIGHT_GROUP_SIZE", 4),
    ("TREG_CCCS_NUM_WEIGHT_REG_GROUP", 16),
    // Memory. The manual gives a bank's size in KiB too, but PopLibs uses it as bytes.
    ("TMEM_ELEMSIZE", BANK),
    ("TMEM_ELEM_OFFSET_SIZE", BANK.ilog2()),
    ("TMEM_ATOMSIZE", 64),
    ("TMEM_SIZE", SIZE / KIB),
    ("TMEM_SIZE_WORDS", SIZE / 4),
    ("TMEM_BASE_ADDR", BASE),
    ("TMEM_BASE_ADDR_WORD", BASE / 4),
    ("TMEM_NUM_REGIONS", 2),
    ("TMEM_REGION0_BASE_ADDR", BASE),
    ("TMEM_REGION1_BASE_ADDR", INTERLEAVED),
    ("TMEM_REGION0_SIZE", (INTERLEAVED - BASE) / KIB),
    ("TMEM_REGION1_SIZE", (END - INTERLEAVED) / KIB),
    ("TMEM_REGION0_INTERLEAVE_FACTOR", 1),
    ("TMEM_REGION1_INTERLEAVE_FACTOR", 2),
    ("TMEM_BYTE_MAX_ADDRESS_WIDTH", 21),
    ("TMEM_FULL_ADDRESS_MASK", 0x1F_FFFF),
    ("TMEM_BYTE_ADDRESS_WIDTH", 20),
    ("TMEM_WORD_ADDRESS_WIDTH", 18),
    ("TMEM_DWORD_ADDRESS_WIDTH", 17),
    // Floating point.
    ("TFPU_NUM_ACCUM", 32),
    ("TFPU_NUM_AMP_SETS", 2),
    ("TFPU_AMP_UNITS_PER_SET", 8),
    ("TFPU_AMP_UNITS_PER_ENGINE", 2),
    ("TFPU_AACC_PER_AMP_UNIT", 2),
    ("TFPU_FP32_TRUE", 0xFFFF_FFFF),
    ("TFPU_FP32_FALSE", 0),
    ("TFPU_FP16_TRUE", 0xFFFF),
    ("TFPU_FP16_FALSE", 0),
    ("TFPU_F32_GEN_QNAN", 0x7FD9_C07E),
    ("TFPU_ROUND_EVEN_VALID", 1),
    ("TFPU_ROUND_STOCH_VALID", 1),
    ("TFPU_ROUND_AWAY_VALID", 0),
    ("TFPU_ROUND_POSINF_VALID", 0),
    ("TFPU_ROUND_NEGINF_VALID", 0),
    ("TFPU_ROUND_ZERO_VALID", 0),
    ("TFPU_ACCURATE", 0),
    ("TFPU_INACCURATE_1P5", 1),
    ("TFPU_INACCURATE_2P5", 2),
    ("TFPU_INACCURATE_4P5", 4),
    ("TFPU_INACCURATE_8P5", 8),
    ("TFPU_INACCURATE_16P5", 16),
    ("TFPEXCPT_NONE", 0),
    ("TFPEXCPT_INV", 1),
    ("TFPEXCPT_DIV0", 2),
    ("TFPEXCPT_OFLO", 4),
];

const IPU21_PARAMETERS: &[(&str, u32)] = &[("TFPU_FP8_143_BIAS", 8), ("TFPU_FP8_152_BIAS", 16)];

/// A prefix, and the names that count up from 0 after it.
const ENUMERATIONS: &[(&str, &str)] = &[
    ("TFPU_ROUND", "EVEN POSINF NEGINF ZERO AWAY"),
    ("TFPU_CLASS", "UNC SNAN QNAN"),
    ("TRUNM", "INACTIVE EXECUTING EXCEPTED REPEATING"),
    ("TPHASE", "FETCH ISSUE EXECUTE RETIRE"),
    ("TCTXT_STATUS", "INACTIVE ACTIVE EXCEPTED_DBG EXCEPTED_NDBG"),
    (
        "TEXCPT",
        "NONE RBRK PBRK0 PBRK1 BOS FP CONFLICT EXCONF INVALID_ADDR INVALID_OP INVALID_PC DBRK \
         INVALID_INSTR EXERR MEMERR",
    ),
];

/// A floating-point format, and the bits of its exponent and its mantissa.
const FORMATS: [(&str, i64, i64); 2] = [("F16", 5, 10), ("F32", 8, 23)];

/// The `#define` lines for each architecture, less those that an earlier one has.
#[derive(Default)]
struct Header([String; 2]);

impl Header {
    fn define(&mut self, since: Arch, name: &str, value: impl Into<i64>) {
        self.0[since as usize] += &format!("#define {name} {}\n", value.into());
    }

    /// A mask is not shifted.
    fn field(&mut self, since: Arch, name: &str, shift: u32, size: u32) {
        self.define(since, &format!("{name}__SHIFT"), shift);
        self.define(since, &format!("{name}__SIZE"), size);
        self.define(since, &format!("{name}__MASK"), u32::MAX >> (32 - size));
    }

    fn csr(&mut self, csr: Csr) {
        let row = csr.row();
        let prefixes: &[&str] = match (csr, row.role) {
            (Csr::CountLow | Csr::CountHigh, _) => &["W_", "S_S"],
            (_, Some(Role::Worker)) => &["W_"],
            (_, Some(Role::Supervisor)) => &["S_"],
            (_, None) => &["C_", "W_"],
        };
        let reset = if csr == Csr::Pc { BASE } else { 0 };
        for register in prefixes.iter().map(|prefix| format!("CSR_{prefix}{csr}")) {
            self.define(row.since, &format!("{register}__INDEX"), row.address);
            self.define(row.since, &format!("{register}__RESET"), reset);
            for &CsrField { name, shift, size, .. } in row.fields {
                self.field(row.since, &format!("{register}__{name}"), shift, size);
            }
        }
    }

    fn format(&mut self, (format, exponent, mantissa): (&str, i64, i64)) {
        let bias = (1 << (exponent - 1)) - 1;
        for (name, value) in [
            ("M_OFFSET", 0),
            ("M_SIZE", mantissa),
            ("E_OFFSET", mantissa),
            ("E_SIZE", exponent),
            ("S_OFFSET", mantissa + exponent),
            ("S_SIZE", 1),
            ("BIAS", bias),
            ("MAX_NORM_EXP", bias),
            ("MIN_NORM_EXP", 1 - bias),
            ("MIN_DENORM_EXP", 1 - bias - mantissa),
        ] {
            self.define(Arch::Ipu2, &format!("TFPU_{format}_{name}"), value);
        }
    }

    fn whole() -> Header {
        let mut header = Header::default();
        for (since, parameters) in [(Arch::Ipu2, PARAMETERS), (Arch::Ipu21, IPU21_PARAMETERS)] {
            parameters.iter().for_each(|&(name, value)| header.define(since, name, value));
        }
        for (prefix, names) in ENUMERATIONS {
            for (value, name) in (0..).zip(names.split(' ')) {
                header.define(Arch::Ipu2, &format!("{prefix}_{name}"), value);
            }
        }
        FORMATS.into_iter().for_each(|format| header.format(format));
        Csr::ALL.iter().for_each(|&csr| header.csr(csr));
        for stride in 0..3 {
            let name = format!("LSU_PACKED_X3_STRIDES__STRIDE{stride}");
            header.field(Arch::Ipu2, &name, 10 * stride, 10);
        }
        for (name, value) in flag_names() {
            header.define(Arch::Ipu2, &name, value);
            // PopLibs gives the 8-bit instructions the flags of the half ones.
            if name.contains("F16V4") {
                header.define(Arch::Ipu21, &name.replace("F16V4", "F8V8"), value);
            }
        }
        header
    }
}

/// The text that defines every constant of the architecture that a source is assembled for.
pub fn defines() -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| {
        let Header([common, ipu21]) = Header::whole();
        format!("{common}#if __IPU_ARCH_VERSION__ >= {}\n{ipu21}#endif\n", Arch::Ipu21.version())
    });
    &TEXT
}

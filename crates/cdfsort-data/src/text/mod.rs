//! Keys as text: one value per line, or a column of a delimited table.
//!
//! [`dialect`] selects the separator and [`layout`] the header and the key column, both from a [`sample`] of the
//! first rows. [`scan`] then parses every row, and [`table`] writes the rows back in sorted order.

mod cell;
mod datetime;
mod decimal;
mod dialect;
mod layout;
mod number;
mod records;
mod sample;
mod scan;
mod structure;
mod table;

use crate::{Column, Error, Format, Key, ReadOptions, Result, with_key_type};
pub use datetime::DateOrder;
pub use decimal::Decimal;
pub use dialect::Separator;
use encoding_rs::{Encoding, UTF_8};
use layout::Layout;
use scan::Scanner;
use std::io::{self, BufWriter, Write};
pub(crate) use table::TextTable;

const WRITE_BUFFER_BYTES: usize = 1 << 16;
/// How a missing value is written. Unlike an empty line, it is not skipped when the file is read again.
const MISSING_MARKER: &str = "NA";

/// The contents of a text file, without its byte-order mark. UTF-16 is converted to UTF-8. Other bytes are not
/// decoded, so the rows of a table in a legacy encoding are written back unchanged.
struct Text {
    bytes: Vec<u8>,
    has_byte_order_mark: bool,
}

impl Text {
    fn decode(mut bytes: Vec<u8>) -> Result<Self> {
        let Some((encoding, mark_bytes)) = Encoding::for_bom(&bytes) else {
            return Ok(Self { bytes, has_byte_order_mark: false });
        };
        bytes.drain(..mark_bytes);
        if encoding != UTF_8 {
            let decoded = encoding.decode_without_bom_handling_and_without_replacement(&bytes);
            let invalid = || Error::Unsuitable("the UTF-16 text is truncated or invalid".to_owned());
            bytes = decoded.ok_or_else(invalid)?.into_owned().into_bytes();
        }
        Ok(Self { bytes, has_byte_order_mark: true })
    }
}

/// Reads the key column of the text file whose contents are `bytes`.
pub(crate) fn read_column(bytes: Vec<u8>, format: Format, options: &ReadOptions) -> Result<Column> {
    let text = Text::decode(bytes)?;
    let layout = Layout::detect(&text.bytes, format, options)?;
    Ok(Scanner::new(&text.bytes, &layout, options, false).scan()?.column)
}

/// Writes one key per line, in the fewest digits that read back to the same bits, and then the missing values.
/// A NaN keeps only its sign.
pub(crate) fn write_column(output: &mut dyn Write, column: &Column) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(WRITE_BUFFER_BYTES, output);
    let keys = &column.keys;
    if let Some(time_type) = &column.time_type {
        time_type.write_lines(&mut output, keys.as_slice())?;
    } else {
        let sign_bit = 1 << (keys.key_type().bits() - 1);
        with_key_type!(keys.key_type(), K => {
            for key in keys.as_slice::<K>() {
                let is_negative_nan = key.partial_cmp(key).is_none() && key.to_word() & sign_bit != 0;
                writeln!(output, "{}{key:?}", if is_negative_nan { "-" } else { "" })?;
            }
        });
    }
    for _ in &column.missing_rows {
        writeln!(output, "{MISSING_MARKER}")?;
    }
    output.flush()
}

/// Writes a header of one cell, quoted where `name` could be split or misread.
pub(crate) fn write_header(output: &mut dyn Write, name: &str) -> io::Result<()> {
    if name.chars().all(|character| character.is_alphanumeric() || character == '_') {
        writeln!(output, "{name}")
    } else {
        writeln!(output, "\"{}\"", name.replace('"', "\"\""))
    }
}

//! Parquet's legacy INT96 timestamps, which Spark and Hive write.

use crate::error::quote_text;
use crate::time::NANOSECONDS_PER_SECOND;
use crate::{Error, Result};
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::reader::ChunkReader;
use parquet::file::serialized_reader::SerializedPageReader;
use std::sync::Arc;

const BATCH_ROW_COUNT: usize = 1 << 16;
/// Every timestamp fewer than this many whole seconds from 1970 fits in `i64` nanoseconds.
const LIMIT_SECONDS: u64 = i64::MAX as u64 / NANOSECONDS_PER_SECOND as u64;

/// Refuses an INT96 timestamp that overflows `i64` nanoseconds, which the `parquet` crate would wrap to another date.
/// Only the top-level columns in `column_indices`, which ascend, are checked.
pub(super) fn check_int96_range(
    contents: &Arc<impl ChunkReader + 'static>,
    metadata: &ArrowReaderMetadata,
    column_indices: &[usize],
) -> Result<()> {
    let is_out_of_range = |value: &Int96| value.to_seconds().unsigned_abs() >= LIMIT_SECONDS;
    for (leaf_index, leaf) in metadata.parquet_schema().columns().iter().enumerate() {
        let column_index = metadata.parquet_schema().get_column_root_idx(leaf_index);
        if leaf.physical_type() != Type::INT96 || column_indices.binary_search(&column_index).is_err() {
            continue;
        }
        // An embedded Arrow schema may select a coarser unit, which has a wider range.
        let data_type = metadata.schema().field(column_index).data_type();
        if matches!(data_type, DataType::Timestamp(unit, _) if *unit != TimeUnit::Nanosecond) {
            continue;
        }
        for row_group in metadata.metadata().row_groups() {
            let row_count = usize::try_from(row_group.num_rows()).unwrap_or(0);
            let pages = SerializedPageReader::new(
                Arc::clone(contents),
                row_group.column(leaf_index),
                row_count,
                None,
            )?;
            let mut reader = ColumnReaderImpl::<Int96Type>::new(Arc::clone(leaf), Box::new(pages));
            loop {
                let (mut definition_levels, mut repetition_levels, mut values) =
                    (Vec::new(), Vec::new(), Vec::new());
                let (record_count, ..) = reader.read_records(
                    BATCH_ROW_COUNT,
                    Some(&mut definition_levels),
                    Some(&mut repetition_levels),
                    &mut values,
                )?;
                if values.iter().any(is_out_of_range) {
                    return Err(Error::Unsuitable(format!(
                        "column {} has an INT96 timestamp outside the years 1678 to 2261, which 64-bit nanoseconds \
                         span; save the file with timestamps in microseconds",
                        quote_text(&leaf.path().string())
                    )));
                }
                if record_count == 0 {
                    break;
                }
            }
        }
    }
    Ok(())
}

//! Parquet and Arrow IPC files.

use super::arrow_column::{convert_to_array, convert_to_column, map_data_type};
use super::detect::Input;
use super::format::Format;
use super::int96::check_int96_range;
use super::sink::Writer;
use crate::column::{ColumnSelector, check_key_type};
use crate::error::quote_text;
use crate::{Column, Error, ReadOptions, Result, check_memory};
use arrow_array::{RecordBatch, RecordBatchReader, UInt64Array};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, DataType, Schema};
use arrow_select::concat::concat_batches;
use arrow_select::take::take_record_batch;
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter, ProjectionMask};
use parquet::basic::{Compression, LogicalType};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::ChunkReader;
use std::io::{BufRead, BufReader, BufWriter, Cursor, Write};
use std::sync::Arc;

/// The name of the output column if the input has no names.
const DEFAULT_COLUMN_NAME: &str = "key";
const DEFAULT_PARQUET_COMPRESSION: Compression = Compression::SNAPPY;

/// The columns that were read from a Parquet or Arrow file, in one batch.
pub(super) struct ColumnarTable {
    batch: RecordBatch,
    /// The index of the key column in `batch`.
    key_index: usize,
    /// The number of columns in the file.
    pub column_count: usize,
    /// The codec for Parquet output, which is that of Parquet input.
    compression: Compression,
    /// The indices of the Parquet input's leaf columns that have a logical type other than integer.
    annotated_leaves: Vec<usize>,
}

impl ColumnarTable {
    /// Reads the key column. [`Self::write_rows`] requires `keeps_all_columns`.
    pub(super) fn read(
        mut input: Input,
        options: &ReadOptions,
        keeps_all_columns: bool,
    ) -> Result<(Self, Column)> {
        let table = match (input.format, input.source.take_file()) {
            (Format::Parquet, Some(file)) => Self::read_parquet(file, options, keeps_all_columns),
            (Format::Parquet, None) => {
                Self::read_parquet(Bytes::from(input.source.into_bytes()?), options, keeps_all_columns)
            }
            (Format::Arrow, Some(file)) => {
                Self::read_ipc(&mut FileReader::try_new_buffered(file, None)?, options, keeps_all_columns)
            }
            (Format::Arrow, None) => {
                let contents = Cursor::new(input.source.into_bytes()?);
                Self::read_ipc(&mut FileReader::try_new(contents, None)?, options, keeps_all_columns)
            }
            _ => {
                let mut reader = StreamReader::try_new(BufReader::new(input.source), None)?;
                let table = Self::read_ipc(&mut reader, options, keeps_all_columns)?;
                if !reader.get_mut().fill_buf()?.is_empty() {
                    let cause =
                        "more data follows the end of the Arrow stream; merge concatenated streams into one";
                    return Err(Error::Unsuitable(cause.to_owned()));
                }
                Ok(table)
            }
        }?;
        let name = Some(table.batch.schema_ref().field(table.key_index).name().clone());
        let column = Column { name, ..convert_to_column(table.batch.column(table.key_index))? };
        Ok((table, column))
    }

    fn read_parquet(
        contents: impl ChunkReader + 'static,
        options: &ReadOptions,
        keeps_all_columns: bool,
    ) -> Result<Self> {
        let reader_metadata = ArrowReaderMetadata::load(&contents, ArrowReaderOptions::new())?;
        let schema = Arc::clone(reader_metadata.schema());
        let metadata = Arc::clone(reader_metadata.metadata());
        let key_index = select_key_column(&schema, options)?;
        let first_chunk = metadata.row_groups().first().and_then(|row_group| row_group.columns().first());
        let compression = first_chunk.map_or(DEFAULT_PARQUET_COMPRESSION, |chunk| chunk.compression());

        let column_count = schema.fields().len();
        let column_indices: Vec<usize> =
            if keeps_all_columns { (0..column_count).collect() } else { vec![key_index] };
        let row_count = usize::try_from(metadata.file_metadata().num_rows()).unwrap_or(0);
        let row_bytes: usize = column_indices
            .iter()
            .map(|&index| schema.field(index).data_type().primitive_width().unwrap_or(4))
            .sum();
        check_memory("reading it", row_count as u128 * row_bytes as u128)?;
        let contents = Arc::new(contents);
        check_int96_range(&contents, &reader_metadata, &column_indices)?;
        let contents = Arc::into_inner(contents).expect("the page readers have been dropped");
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(contents, reader_metadata);
        let annotated_leaves = (builder.parquet_schema().columns().iter())
            .enumerate()
            .filter(|(_, leaf)| !matches!(leaf.logical_type_ref(), None | Some(LogicalType::Integer { .. })))
            .map(|(index, _)| index)
            .collect();
        let mask = ProjectionMask::roots(builder.parquet_schema(), column_indices.iter().copied());
        // A single batch needs no concatenation, and gives each dictionary column one dictionary.
        let reader = builder.with_projection(mask).with_batch_size(row_count.max(1)).build()?;
        let batches = reader.collect::<Result<Vec<_>, _>>()?;
        // The reader's own schema lacks the file's metadata, in which pandas stores its index and dtypes.
        let batch = concat_batches(&Arc::new(schema.project(&column_indices)?), &batches)?;
        Ok(Self {
            batch,
            key_index: if keeps_all_columns { key_index } else { 0 },
            column_count,
            compression,
            annotated_leaves,
        })
    }

    fn read_ipc(
        reader: &mut dyn RecordBatchReader,
        options: &ReadOptions,
        keeps_all_columns: bool,
    ) -> Result<Self> {
        let schema = reader.schema();
        let key_index = select_key_column(&schema, options)?;
        let column_count = schema.fields().len();
        let column_indices: Vec<usize> =
            if keeps_all_columns { (0..column_count).collect() } else { vec![key_index] };
        let batches = reader.map(|batch| batch?.project(&column_indices)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            batch: concat_batches(&Arc::new(schema.project(&column_indices)?), &batches)?,
            key_index: if keeps_all_columns { key_index } else { 0 },
            column_count,
            compression: DEFAULT_PARQUET_COMPRESSION,
            annotated_leaves: Vec::new(),
        })
    }

    /// Adapts the table for a conversion between two formats, and returns one clause for each property that is lost.
    pub(super) fn prepare_conversion(&mut self, input: Format, output: Format) -> Result<Vec<String>> {
        let mut losses = Vec::new();
        if [input, output].contains(&Format::Parquet) {
            losses.extend(self.clear_category_order()?.iter().map(|name| {
                format!("the categories in column {name} become unordered, because Parquet does not keep their order")
            }));
        }
        if output == Format::Parquet {
            losses.extend(self.find_unannotated_columns()?.iter().map(|name| {
                format!("column {name} loses its logical type in Parquet, so readers may see plain integers or bytes")
            }));
        }
        // pandas stores a range index as its bounds in the metadata, so it cannot be reordered with the rows.
        let pandas_metadata = self.batch.schema_ref().metadata().get("pandas");
        if pandas_metadata.is_some_and(|json| json.contains(r#""kind": "range", "name": ""#)) {
            losses.push("the named pandas RangeIndex does not move with its rows, unless `reset_index()` makes it a column".to_owned());
        }
        Ok(losses)
    }

    /// Returns the names of the columns that the `parquet` crate writes without their logical type, such as UUID,
    /// `date64` and times in seconds.
    fn find_unannotated_columns(&self) -> Result<Vec<String>> {
        let schema = self.batch.schema_ref();
        let output_schema = ArrowSchemaConverter::new().convert(schema)?;
        let mut names = Vec::new();
        for (index, leaf) in output_schema.columns().iter().enumerate() {
            let data_type = schema.field(output_schema.get_column_root_idx(index)).data_type();
            let needs_annotation = self.annotated_leaves.binary_search(&index).is_ok()
                || matches!(data_type, DataType::Date64 | DataType::Time32(_) | DataType::Timestamp(..));
            if needs_annotation && leaf.logical_type_ref().is_none() {
                names.push(quote_text(&leaf.path().string()));
            }
        }
        Ok(names)
    }

    /// Marks ordered dictionary columns as unordered, and returns their names. The `parquet` crate rebuilds each
    /// dictionary in order of first occurrence, so a reader would otherwise see a false order of categories. A column
    /// that lists its categories in its metadata, as a Polars enum does, is unaffected.
    fn clear_category_order(&mut self) -> Result<Vec<String>> {
        let schema = self.batch.schema();
        let mut names = Vec::new();
        let mut fields = Vec::new();
        for field in schema.fields() {
            let mut field = field.as_ref().clone();
            let has_listed_categories = field.metadata().keys().any(|key| key.starts_with("_PL_ENUM_VALUES"));
            if field.dict_is_ordered() == Some(true) && !has_listed_categories {
                names.push(quote_text(field.name()));
                field = field.with_dict_is_ordered(false);
            }
            fields.push(field);
        }
        let schema = Schema::new_with_metadata(fields, schema.metadata().clone());
        self.batch = RecordBatch::try_new(Arc::new(schema), self.batch.columns().to_vec())?;
        Ok(names)
    }

    /// Writes every column, with the input's schema, in the order of `row_indices`.
    pub(super) fn write_rows(&self, output: &mut Writer, format: Format, row_indices: &[u64]) -> Result<()> {
        let sorted_batch = take_record_batch(&self.batch, &UInt64Array::from(row_indices.to_vec()))?;
        write_batch(output, &sorted_batch, format, self.compression)
    }
}

/// Writes a table whose only column is `column`.
pub(super) fn write_column(output: &mut Writer, column: &Column, format: Format) -> Result<()> {
    let name = column.name.as_deref().unwrap_or(DEFAULT_COLUMN_NAME);
    let batch = RecordBatch::try_from_iter_with_nullable([(name, convert_to_array(column)?, true)])?;
    write_batch(output, &batch, format, DEFAULT_PARQUET_COMPRESSION)
}

fn write_batch(
    output: &mut Writer,
    batch: &RecordBatch,
    format: Format,
    compression: Compression,
) -> Result<()> {
    let mut output = BufWriter::new(output);
    if format == Format::Parquet {
        // The writer stores the schema's metadata only inside the Arrow schema, which not every reader decodes.
        let metadata = batch
            .schema_ref()
            .metadata()
            .iter()
            .map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let properties = WriterProperties::builder()
            .set_compression(compression)
            .set_key_value_metadata(Some(metadata.collect()))
            .build();
        let mut writer = ArrowWriter::try_new(&mut output, batch.schema(), Some(properties))?;
        writer.write(batch)?;
        writer.close()?;
    } else if format == Format::Arrow {
        let mut writer = FileWriter::try_new(&mut output, batch.schema_ref())?;
        writer.write(batch)?;
        writer.finish()?;
    } else {
        let mut writer = StreamWriter::try_new(&mut output, batch.schema_ref())?;
        writer.write(batch)?;
        writer.finish()?;
    }
    Ok(output.flush()?)
}

/// Returns the index of the column that `--column` names, or of the only column whose type can be a key.
fn select_key_column(schema: &Schema, options: &ReadOptions) -> Result<usize> {
    let names: Vec<String> = schema.fields().iter().map(|field| field.name().clone()).collect();
    let get_key_type = |index: usize| map_data_type(schema.field(index).data_type()).map(|types| types.0);
    let candidates: Vec<usize> = (0..names.len()).filter(|&index| get_key_type(index).is_some()).collect();
    let selector = ColumnSelector::parse(options.column.as_deref(), names.len());
    let index = selector.resolve_index(&names, names.len(), &candidates).map_err(Error::Unsuitable)?;
    let key_type = get_key_type(index).ok_or_else(|| {
        Error::Unsuitable(format!(
            "column {} has the type {}; keys are numbers, booleans, dates, times or durations, so cast it to one",
            quote_text(&names[index]),
            schema.field(index).data_type()
        ))
    })?;
    check_key_type(key_type, options.key)?;
    Ok(index)
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) if error.kind() != std::io::ErrorKind::UnexpectedEof => {
                error.into()
            }
            error => {
                Self::Unsuitable(format!("the table is damaged or uses an unsupported feature ({error})"))
            }
        }
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) if cause.is::<std::io::Error>() => {
                std::io::Error::other(cause).into()
            }
            error => ArrowError::from(error).into(),
        }
    }
}

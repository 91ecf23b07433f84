//! Parquet and Arrow IPC files.

use crate::{assert_refused, read_bytes, sort_bytes};
use arrow_array::types::Int8Type;
use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, DictionaryArray, Float32Array, Int8Array,
    Int64Array, RecordBatch, StringArray,
};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_ipc::writer::FileWriter;
use arrow_schema::Schema;
use bytes::Bytes;
use cdfsort_data::{Keys, OutputContent};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::data_type::{ByteArrayType, DataType, FixedLenByteArrayType, Int96, Int96Type};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use std::io::Cursor;
use std::sync::Arc;

/// Returns a table with metadata, whose rows are `row_indices` of three fixed rows.
fn build_table(row_indices: [usize; 3]) -> RecordBatch {
    let ids = row_indices.map(|row| [Some((1 << 53) + 1), None, Some(1 << 53)][row]);
    let days = row_indices.map(|row| [None, Some(1), Some(-1)][row]);
    let codes = Int8Array::from_iter_values(row_indices.map(|row| row as i8));
    let rates = DictionaryArray::<Int8Type>::new(codes, Arc::new(Float32Array::from(vec![0.5, -1.0, 2.0])));
    let columns: [(&str, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from(ids.to_vec()))),
        ("day", Arc::new(Date32Array::from(days.to_vec()))),
        ("rate", Arc::new(rates)),
        ("name", Arc::new(StringArray::from_iter_values(row_indices.map(|row| ["a", "b", "c"][row])))),
    ];
    let mut table = RecordBatch::try_from_iter(columns).unwrap();
    table.schema_metadata_mut().insert("source".to_owned(), "test".to_owned());
    table
}

/// Returns an Arrow file that holds the unsorted table in two batches.
fn build_arrow_file() -> Vec<u8> {
    let table = build_table([0, 1, 2]);
    let mut writer = FileWriter::try_new(Vec::new(), table.schema_ref()).unwrap();
    writer.write(&table.slice(0, 1)).unwrap();
    writer.write(&table.slice(1, 2)).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn sorted_tables_keep_every_column_and_the_schema() {
    let sort = |input_name, bytes: &[u8], arguments, output_name| {
        sort_bytes(input_name, bytes, arguments, output_name, OutputContent::Rows).unwrap()
    };
    let by_id = sort("t.feather", &build_arrow_file(), "--column id", "t.feather");
    let actual = FileReader::try_new(Cursor::new(&by_id), None).unwrap().next().unwrap().unwrap();
    assert_eq!(actual, build_table([2, 0, 1]));

    let by_rate = sort("t.arrow", &by_id, "--column rate", "t.arrows");
    assert_eq!(
        StreamReader::try_new(&by_rate[..], None).unwrap().next().unwrap().unwrap(),
        build_table([1, 0, 2])
    );

    let parquet = sort("t.arrows", &by_rate, "--column id", "t.parquet");
    let by_day = sort("t.parquet", &parquet, "--column 2", "t.parquet");
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(by_day)).unwrap();
    let expected = build_table([2, 1, 0]);
    assert_eq!(builder.schema(), expected.schema_ref());
    assert_eq!(builder.build().unwrap().next().unwrap().unwrap().columns(), expected.columns());
}

#[test]
fn parquet_output_does_not_claim_an_order_of_categories() {
    let rates = build_table([0, 1, 2]).project(&[2]).unwrap();
    let schema = Arc::new(Schema::new(vec![rates.schema().field(0).clone().with_dict_is_ordered(true)]));
    let mut writer = ArrowWriter::try_new(Vec::new(), Arc::clone(&schema), None).unwrap();
    writer.write(&RecordBatch::try_new(schema, rates.columns().to_vec()).unwrap()).unwrap();
    let input = writer.into_inner().unwrap();

    assert_refused(
        sort_bytes("t.parquet", &input, "", "t.parquet", OutputContent::Rows),
        &["categories", "`rate`"],
    );
    let output = sort_bytes("t.parquet", &input, "", "sorted.parquet", OutputContent::Rows).unwrap();
    let builder = ParquetRecordBatchReaderBuilder::try_new(Bytes::from(output)).unwrap();
    assert_eq!(builder.schema().field(0).dict_is_ordered(), Some(false));
}

#[test]
fn a_single_column_keeps_its_values_and_nulls_across_formats() {
    let column = read_bytes("t.dat", build_arrow_file(), "--column id").unwrap();
    assert_eq!((column.keys, column.missing_rows), (Keys::from_slice(&[(1i64 << 53) + 1, 1 << 53]), vec![1]));

    for (name, expected) in
        [("id", "id\n9007199254740992\n9007199254740993\nNA\n"), ("day", "day\n1969-12-31\n1970-01-02\nNA\n")]
    {
        let arguments = format!("--column {name}");
        let parquet =
            sort_bytes("t.arrow", build_arrow_file(), &arguments, "k.parquet", OutputContent::Keys).unwrap();
        assert_eq!(
            sort_bytes("k.parquet", parquet, "", "k.csv", OutputContent::Rows).unwrap(),
            expected.as_bytes()
        );
    }
}

#[test]
fn decimals_and_booleans_are_keys() {
    let prices =
        Decimal128Array::from(vec![Some(250), None, Some(-1)]).with_precision_and_scale(38, 2).unwrap();
    let columns: [(&str, ArrayRef); 3] = [
        ("price", Arc::new(prices)),
        ("flag", Arc::new(BooleanArray::from(vec![true, false, true]))),
        ("wide", Arc::new(Decimal128Array::from(vec![0, 1 << 64, 0]))),
    ];
    let table = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = FileWriter::try_new(Vec::new(), table.schema_ref()).unwrap();
    writer.write(&table).unwrap();
    let file = writer.into_inner().unwrap();

    let sort = |arguments, content| sort_bytes("t.arrow", &file, arguments, "out.txt", content);
    assert_eq!(sort("--column price", OutputContent::Indices).unwrap(), b"2\n0\n1\n");
    assert_eq!(sort("--column flag", OutputContent::Keys).unwrap(), b"0\n1\n1\n");
    assert_refused(sort("--column price", OutputContent::Keys), &["decimal keys cannot be written alone"]);
    assert_refused(sort("--column wide", OutputContent::Indices), &["row 2", "64 bits"]);
}

#[test]
fn unsuitable_columns_conversions_and_damaged_files_are_refused() {
    let file = build_arrow_file();
    assert_refused(read_bytes("t.arrow", &file, ""), &["--column", "1 `id`, 2 `day`"]);
    assert_refused(read_bytes("t.arrow", &file, "--column name"), &["`name`", "Utf8"]);
    assert_refused(read_bytes("t.arrow", &file, "--column id --key f64"), &["i64 keys, not f64"]);
    assert_refused(
        sort_bytes("t.arrow", &file, "--column id", "t.csv", OutputContent::Rows),
        &["--keys-only"],
    );
    assert_refused(sort_bytes("t.csv", "a,b\nx,1\n", "", "t.parquet", OutputContent::Rows), &["--keys-only"]);
    assert_refused(read_bytes("t.arrow", &file[..file.len() / 2], "--column id"), &["damaged"]);
    assert_refused(read_bytes("t.parquet", b"PAR1\x15 truncated", ""), &["damaged"]);
}

/// Returns a Parquet file without an Arrow schema. It has one row: `value` in a column of the type `declaration`,
/// and an INT96 timestamp `t` at the start of `julian_day`.
fn build_plain_parquet<T: DataType>(declaration: &str, value: T::T, julian_day: u32) -> Vec<u8> {
    let schema =
        parse_message_type(&format!("message m {{ required {declaration}; required int96 t; }}")).unwrap();
    let mut writer = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::default()).unwrap();
    let mut row_group = writer.next_row_group().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<T>().write_batch(&[value], None, None).unwrap();
    column.close().unwrap();
    let mut column = row_group.next_column().unwrap().unwrap();
    column.typed::<Int96Type>().write_batch(&[Int96::from(vec![0, 0, julian_day])], None, None).unwrap();
    column.close().unwrap();
    row_group.close().unwrap();
    writer.into_inner().unwrap()
}

const JULIAN_DAY_OF_1970: u32 = 2_440_588;

#[test]
fn int96_timestamps_that_overflow_nanoseconds_are_refused() {
    let read_day =
        |day| read_bytes("t.parquet", build_plain_parquet::<ByteArrayType>("binary b", "x".into(), day), "");
    assert_eq!(read_day(JULIAN_DAY_OF_1970 + 1).unwrap().keys, Keys::from_slice(&[86_400_000_000_000i64]));
    // 0001-01-01 and 9999-12-31.
    for julian_day in [1_721_426, 5_373_484] {
        assert_refused(read_day(julian_day), &["`t`", "INT96"]);
    }
}

#[test]
fn a_table_is_not_overwritten_if_a_logical_type_or_an_index_would_be_lost() {
    let sort_in_place = |name, bytes: Vec<u8>| sort_bytes(name, bytes, "", name, OutputContent::Rows);
    let uuids = build_plain_parquet::<FixedLenByteArrayType>(
        "fixed_len_byte_array(16) b (UUID)",
        vec![7u8; 16].into(),
        JULIAN_DAY_OF_1970,
    );
    assert_refused(sort_in_place("t.parquet", uuids), &["`b`", "logical type"]);
    let strings = build_plain_parquet::<ByteArrayType>("binary b (STRING)", "x".into(), JULIAN_DAY_OF_1970);
    sort_in_place("t.parquet", strings).unwrap();

    let mut table = build_table([0, 1, 2]).project(&[0]).unwrap();
    let metadata =
        r#"{"index_columns": [{"kind": "range", "name": "year", "start": 2000, "stop": 2003, "step": 1}]}"#;
    table.schema_metadata_mut().insert("pandas".to_owned(), metadata.to_owned());
    let mut writer = ArrowWriter::try_new(Vec::new(), table.schema(), None).unwrap();
    writer.write(&table).unwrap();
    assert_refused(sort_in_place("t.parquet", writer.into_inner().unwrap()), &["RangeIndex"]);
}

#[test]
fn concatenated_arrow_streams_are_refused() {
    let stream =
        sort_bytes("t.arrow", build_arrow_file(), "--column id", "t.arrows", OutputContent::Rows).unwrap();
    assert_refused(read_bytes("t.arrows", stream.repeat(2), "--column id"), &["follows the end"]);
}

//! Conversion between an Arrow array and a [`Column`].

use crate::time::{TimeKind, TimeType};
use crate::{Column, Error, KeyType, Keys, Result};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Date32Array, make_array};
use arrow_buffer::{BooleanBufferBuilder, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};
use std::sync::Arc;

const NUMERIC_TYPES: [(DataType, KeyType); 11] = [
    (DataType::UInt8, KeyType::U8),
    (DataType::UInt16, KeyType::U16),
    (DataType::UInt32, KeyType::U32),
    (DataType::UInt64, KeyType::U64),
    (DataType::Int8, KeyType::I8),
    (DataType::Int16, KeyType::I16),
    (DataType::Int32, KeyType::I32),
    (DataType::Int64, KeyType::I64),
    (DataType::Float16, KeyType::F16),
    (DataType::Float32, KeyType::F32),
    (DataType::Float64, KeyType::F64),
];
const TIME_UNITS: [(TimeUnit, &str); 4] = [
    (TimeUnit::Second, "s"),
    (TimeUnit::Millisecond, "ms"),
    (TimeUnit::Microsecond, "us"),
    (TimeUnit::Nanosecond, "ns"),
];

/// Returns the key type and the time type of an Arrow type, or `None` if it cannot be a key.
pub(super) fn map_data_type(data_type: &DataType) -> Option<(KeyType, Option<TimeType>)> {
    let get_unit_name =
        |unit: &TimeUnit| TIME_UNITS.iter().find(|entry| entry.0 == *unit).map(|entry| entry.1);
    let (kind, unit, is_utc) = match data_type {
        DataType::Dictionary(_, value_type) => return map_data_type(value_type),
        DataType::Boolean => return Some((KeyType::U8, None)),
        DataType::Decimal32(..) | DataType::Decimal64(..) | DataType::Decimal128(..) => {
            return Some((KeyType::I64, None));
        }
        DataType::Timestamp(unit, zone) => (TimeKind::Timestamp, get_unit_name(unit)?, zone.is_some()),
        DataType::Date32 => (TimeKind::Timestamp, "D", false),
        DataType::Date64 => (TimeKind::Timestamp, "ms", false),
        DataType::Time32(unit) | DataType::Time64(unit) => (TimeKind::TimeOfDay, get_unit_name(unit)?, false),
        DataType::Duration(unit) => (TimeKind::Duration, get_unit_name(unit)?, false),
        _ => return NUMERIC_TYPES.iter().find(|entry| entry.0 == *data_type).map(|entry| (entry.1, None)),
    };
    Some((KeyType::I64, Some(TimeType { kind, unit: unit.to_owned(), is_utc })))
}

/// Copies the values of `array`, whose type [`map_data_type`] accepts. Nulls become missing rows.
pub(super) fn convert_to_column(array: &dyn Array) -> Result<Column> {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        return convert_to_column(&arrow_select::take::take(dictionary.values(), dictionary.keys(), None)?);
    }
    let (key_type, time_type) = map_data_type(array.data_type()).expect("the caller has checked the type");
    let data = array.to_data();
    let mut values = Keys::zeroed(key_type, array.len())?;
    match array.data_type() {
        DataType::Boolean => {
            for (value, bit) in values.as_mut_slice::<u8>().iter_mut().zip(array.as_boolean().values()) {
                *value = bit.into();
            }
        }
        DataType::Date32 | DataType::Time32(_) | DataType::Decimal32(..) => {
            for (value, &narrow_value) in values.as_mut_slice::<i64>().iter_mut().zip(data.buffer::<i32>(0)) {
                *value = narrow_value.into();
            }
        }
        DataType::Decimal128(..) => {
            let rows = values.as_mut_slice::<i64>().iter_mut().zip(data.buffer::<i128>(0)).enumerate();
            for (row, (value, &wide_value)) in rows.filter(|&(row, _)| data.is_valid(row)) {
                *value = wide_value.try_into().map_err(|_| {
                    let cause =
                        format!("the decimal in row {} needs more than 64 bits; lower its scale", row + 1);
                    Error::Unsuitable(cause)
                })?;
            }
        }
        _ => {
            let bytes = &data.buffers()[0][data.offset() * key_type.bytes()..];
            values.as_bytes_mut().copy_from_slice(&bytes[..array.len() * key_type.bytes()]);
        }
    }
    let column = match array.nulls() {
        Some(nulls) => Column::from_nullable(values, |row, _| nulls.is_null(row)),
        None => values.into(),
    };
    Ok(Column { time_type, is_scaled_decimal: array.data_type().is_decimal(), ..column })
}

/// Returns the keys of `column` as an array, followed by one null per missing row.
pub(super) fn convert_to_array(column: &Column) -> Result<ArrayRef> {
    let keys = column.pad_keys(0)?;
    let mut validity = BooleanBufferBuilder::new(keys.len());
    validity.append_n(column.keys.len(), true);
    validity.append_n(column.missing_rows.len(), false);
    let nulls = Some(NullBuffer::new(validity.finish()));

    let make_error =
        |what: String| Error::Unsuitable(format!("Parquet and Arrow cannot hold {what}; write a .npy file"));
    let data_type = match &column.time_type {
        None => {
            let entry = NUMERIC_TYPES.iter().find(|entry| entry.1 == keys.key_type());
            entry.ok_or_else(|| make_error(format!("{} keys", keys.key_type())))?.0.clone()
        }
        Some(TimeType { kind: TimeKind::Timestamp, unit, .. }) if unit == "D" => {
            let days: Result<Vec<i32>, _> =
                keys.as_slice::<i64>().iter().map(|&days| days.try_into()).collect();
            let days = days.map_err(|_| make_error("dates beyond 2^31 days".to_owned()))?;
            return Ok(Arc::new(Date32Array::new(days.into(), nulls)));
        }
        Some(TimeType { kind, unit, is_utc }) => {
            let entry = TIME_UNITS.iter().find(|entry| entry.1 == unit);
            let unit = entry.ok_or_else(|| make_error(format!("times in the unit [{unit}]")))?.0;
            match kind {
                TimeKind::Timestamp => DataType::Timestamp(unit, is_utc.then(|| "UTC".into())),
                TimeKind::TimeOfDay | TimeKind::Duration => DataType::Duration(unit),
            }
        }
    };
    let builder = ArrayData::builder(data_type).len(keys.len()).nulls(nulls);
    Ok(make_array(builder.add_buffer(Buffer::from_slice_ref(keys.as_bytes())).build()?))
}

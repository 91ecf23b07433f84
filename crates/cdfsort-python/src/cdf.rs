//! A CDF fitted to a host array, outside any sort.

use crate::{parse_model, tensor::Tensor};
use cdfsort::{
    Cdf, Codec, FloatOrder, Key, KeyType, Order, Training,
    half::{bf16, f16},
};
use cdfsort_model::{sample, with_key_type};
use pyo3::{exceptions::PyValueError, prelude::*};

/// For a model that does not set its own sample size.
const SAMPLES_PER_BUCKET: usize = 32;

/// What `cdfsort.Cdf` wraps.
#[pyclass(frozen, module = "cdfsort._native")]
pub(crate) struct FittedCdf {
    #[pyo3(get)]
    model: String,
    key: KeyType,
    cdf: Cdf,
}

#[pymethods]
impl FittedCdf {
    #[new]
    fn new(py: Python<'_>, keys: Tensor, model: Option<&str>, buckets: i64, seed: u64) -> PyResult<Self> {
        let model = parse_model(model)?;
        if keys.len == 0 {
            return Err(PyValueError::new_err("cannot fit a CDF to an empty array"));
        }
        let (buckets, max_buckets) = (buckets as usize, Cdf::MAX_SEGMENTS);
        if !buckets.is_power_of_two() || !(4..=max_buckets).contains(&buckets) {
            return Err(PyValueError::new_err(format!(
                "buckets must be a power of two from 4 to {max_buckets}"
            )));
        }
        let requested_len = buckets.saturating_mul(model.samples_per_bucket().unwrap_or(SAMPLES_PER_BUCKET));
        let sample_len = u32::try_from(requested_len.min(keys.len)).unwrap_or(u32::MAX);
        let seed = sample::derive_node_seed(seed, 0, 0);
        let positions =
            (0..sample_len).map(|i| sample::select_key_index(i, sample_len, keys.len as u64, seed) as usize);
        let codec = build_codec(keys.key);
        let cdf = py.detach(|| {
            let mut sample: Vec<u64> = with_key_type!(keys.key, K => {
                let keys = keys.as_slice::<K>()?;
                positions.map(|position| codec.encode(keys[position].to_word())).collect()
            });
            sample.sort_unstable();
            PyResult::Ok(model.fit(&Training { sample: &sample, lo: 0, hi: codec.max_word(), buckets }))
        })?;
        Ok(Self { model: model.to_string(), key: keys.key, cdf })
    }

    /// Writes the predicted fraction of keys below each of `values` to `fractions`.
    fn predict(&self, py: Python<'_>, values: Tensor, mut fractions: Tensor) -> PyResult<()> {
        let (fractions, codec, value_type) =
            (fractions.as_mut_slice::<f64>()?, build_codec(self.key), values.key);
        let predict_fraction = |bits| {
            let bits = if value_type == self.key {
                bits
            } else {
                convert_to_key(decode_number(bits, value_type), self.key)
            };
            f64::from(self.cdf.predict_position(codec.encode(bits))) / f64::from(u32::MAX)
        };
        py.detach(|| {
            with_key_type!(value_type, K => for (fraction, value) in fractions.iter_mut().zip(values.as_slice::<K>()?) {
                *fraction = predict_fraction(value.to_word());
            });
            Ok(())
        })
    }

    #[getter]
    fn knots(&self) -> usize {
        self.cdf.knot_count()
    }

    #[getter]
    fn nbytes(&self) -> usize {
        self.cdf.compute_packed_bytes()
    }
}

/// Values that NumPy ties get one prediction.
fn build_codec(key: KeyType) -> Codec {
    Codec::for_argsort(key, Order::Ascending, FloatOrder::NumPy)
}

/// A key of any type, exactly.
#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

fn decode_number(bits: u64, key: KeyType) -> Number {
    let unused_bits = 64 - key.bits();
    match key {
        KeyType::F16 => Number::Float(f16::from_word(bits).into()),
        KeyType::Bf16 => Number::Float(bf16::from_word(bits).into()),
        KeyType::F32 => Number::Float(f32::from_word(bits).into()),
        KeyType::F64 => Number::Float(f64::from_word(bits)),
        _ if key.is_signed_integer() => Number::Integer(((bits << unused_bits) as i64 >> unused_bits).into()),
        _ => Number::Integer(bits.into()),
    }
}

/// The bits of the nearest key. Integers round up, since the same keys are below 2.5 as are below 3.
fn convert_to_key(number: Number, key: KeyType) -> u64 {
    let (integer, float) = match number {
        Number::Integer(integer) => (integer, integer as f64),
        Number::Float(float) => (if float.is_nan() { i128::MAX } else { float.ceil() as i128 }, float),
    };
    match key {
        KeyType::F16 => f16::from_f64(float).to_word(),
        KeyType::Bf16 => bf16::from_f64(float).to_word(),
        KeyType::F32 => (float as f32).to_word(),
        KeyType::F64 => float.to_word(),
        _ => {
            let mask = u64::MAX >> (64 - key.bits());
            let min_value = if key.is_signed_integer() { -1 << (key.bits() - 1) } else { 0 };
            integer.clamp(min_value, min_value + i128::from(mask)) as u64 & mask
        }
    }
}

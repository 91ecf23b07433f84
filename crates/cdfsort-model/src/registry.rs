//! The list of built-in variants, and the parser of `name:parameter=value,...`.

use crate::parameter::{Arguments, SAMPLE};
use crate::{Model, Parameter, Variant, fitters};
use std::str::FromStr;

impl Variant {
    /// Every variant, `tree` first.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        fitters::iter_variants()
    }
}

impl Model {
    /// Returns every built-in variant with its default parameters, `tree` first.
    pub fn variants() -> Vec<Self> {
        Variant::all().map(|variant| (variant.build)(&Arguments::default())).collect()
    }
}

/// An error in the text that specifies a [`Model`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseModelError {
    /// No variant has this name.
    #[error("unknown model `{0}`; the models are {names}", names = join_names(Variant::all().map(|variant| variant.name)))]
    UnknownModel(String),
    /// The variant has no parameter of this name.
    #[error("model `{model}` has no parameter `{name}`; it takes {valid}")]
    UnknownParameter {
        /// The variant's name.
        model: &'static str,
        /// The unknown parameter name.
        name: String,
        /// The variant's parameter names, separated by commas.
        valid: String,
    },
    /// A value is missing, not an integer, or out of range.
    #[error("`{given}`: expected {name}=N, where N is an integer from {min} to {max}")]
    BadValue {
        /// The invalid assignment, as it was written.
        given: String,
        /// The parameter's name.
        name: &'static str,
        /// The parameter's minimum value.
        min: usize,
        /// The parameter's maximum value.
        max: usize,
    },
    /// A parameter appears more than once.
    #[error("model parameter `{0}` is given twice")]
    Repeated(&'static str),
}

fn join_names(names: impl Iterator<Item = &'static str>) -> String {
    names.collect::<Vec<_>>().join(", ")
}

impl FromStr for Model {
    type Err = ParseModelError;

    fn from_str(text: &str) -> Result<Self, ParseModelError> {
        let (name, assignments) = text.split_once(':').unwrap_or((text, ""));
        let variant = Variant::all()
            .find(|variant| variant.name == name.trim())
            .ok_or_else(|| ParseModelError::UnknownModel(name.into()))?;
        let mut arguments = Arguments::default();
        for assignment in assignments.split(',').map(str::trim).filter(|text| !text.is_empty()) {
            let (parameter, value) = parse_assignment(variant, assignment)?;
            if arguments.get(parameter).is_some() {
                return Err(ParseModelError::Repeated(parameter.name));
            }
            arguments.insert(parameter, value);
        }
        // Listing the arguments in declaration order gives each model one canonical name in reports.
        let ordered_arguments = variant
            .parameters
            .iter()
            .filter_map(|parameter| Some((parameter.name, arguments.get(parameter)?)))
            .collect();
        let model = (variant.build)(&arguments).with_arguments(ordered_arguments);
        Ok(match arguments.get(&SAMPLE) {
            Some(samples_per_bucket) => model.with_samples_per_bucket(samples_per_bucket),
            None => model,
        })
    }
}

/// Parses `text`, of the form `name=value`, as one of the parameters of `variant`.
fn parse_assignment(variant: &Variant, text: &str) -> Result<(&'static Parameter, usize), ParseModelError> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let parameter =
        variant.parameters().find(|parameter| parameter.name == name.trim()).ok_or_else(|| {
            let valid = join_names(variant.parameters().map(|parameter| parameter.name));
            ParseModelError::UnknownParameter { model: variant.name, name: name.into(), valid }
        })?;
    let &Parameter { name, min, max, .. } = parameter;
    match value.trim().parse() {
        Ok(value) if (min..=max).contains(&value) => Ok((parameter, value)),
        _ => Err(ParseModelError::BadValue { given: text.into(), name, min, max }),
    }
}

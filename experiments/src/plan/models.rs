//! The value of `--model`: built-in variants and custom models, with sweeps of their parameters.

use super::values::{SampleCount, split_items};
use crate::custom_models::{get_all_models, get_custom_models};
use cdfsort_data::parse_integer_sweep;
use cdfsort_model::{Model, ParseModelError, Variant};
use itertools::Itertools;
use std::str::FromStr;

/// The maximum number of models in one item's sweep. More are rejected, because a step is probably mistyped.
const MAX_SWEEP_LEN: usize = 1000;

/// A list of CDF models, with each sweep expanded. `all` stands for every model.
#[derive(Clone, Debug)]
pub struct ModelList(pub Vec<Model>);

impl FromStr for ModelList {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let items: Vec<_> = split_items(text).iter().map(|item| parse_item(item)).try_collect()?;
        Ok(Self(items.concat()))
    }
}

fn parse_item(item: &str) -> Result<Vec<Model>, String> {
    if item == "all" {
        return Ok(get_all_models());
    }
    if item.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(format!(
            "`{item}` is not a model; separate a parameter's values with `/`, as in pgm:epsilon=2/8/32"
        ));
    }
    let Some((name, assignments)) = item.split_once(':') else { return Ok(vec![parse_model(item)?]) };
    let sweeps: Vec<_> = assignments.split(',').map(|text| expand_assignment(name, text)).try_collect()?;
    if sweeps.iter().map(Vec::len).fold(1, usize::saturating_mul) > MAX_SWEEP_LEN {
        return Err(format!("`{item}` expands to more than {MAX_SWEEP_LEN} models; use a larger step"));
    }
    let combinations = sweeps.into_iter().multi_cartesian_product();
    combinations.map(|assignments| parse_model(&format!("{name}:{}", assignments.join(",")))).collect()
}

/// Expands `name=SWEEP` to one `name=N` for each value. Other text is left for [`parse_model`] to reject.
fn expand_assignment(model_name: &str, assignment: &str) -> Result<Vec<String>, String> {
    let (name, list) = assignment.split_once('=').unwrap_or((assignment, ""));
    // Every variant has `sample`, which is a custom model's only parameter.
    let variants =
        Variant::all().filter(|variant| variant.name == model_name.trim() || name.trim() == "sample");
    let mut parameters = variants.flat_map(Variant::parameters);
    let Some(parameter) = parameters.find(|parameter| parameter.name == name.trim() && !list.is_empty())
    else {
        return Ok(vec![assignment.into()]);
    };
    let values = parse_integer_sweep(list, parameter.name, parameter.min..=parameter.max)?;
    Ok(values.iter().map(|value| format!("{}={value}", parameter.name)).collect())
}

/// Parses one model, with one value for each parameter.
fn parse_model(text: &str) -> Result<Model, String> {
    let (name, assignments) = text.split_once(':').unwrap_or((text, ""));
    let custom_models = get_custom_models();
    let Some(model) = custom_models.iter().find(|model| model.name() == name.trim()).cloned() else {
        return text.parse().map_err(|error| match error {
            ParseModelError::UnknownModel(_) => {
                [error.to_string()].into_iter().chain(custom_models.iter().map(Model::name)).join(", ")
            }
            _ => error.to_string(),
        });
    };
    match assignments.split_once('=').unwrap_or((assignments, "")) {
        ("", "") => Ok(model),
        ("sample", value) => Ok(model.with_samples_per_bucket(value.parse::<SampleCount>()?.0)),
        (parameter, _) => Err(format!("model `{name}` has no parameter `{parameter}`; it takes sample")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_names(text: &str) -> Result<String, String> {
        Ok(text.parse::<ModelList>()?.0.iter().join(" "))
    }

    #[test]
    fn sweeps_expand_to_every_combination() {
        let cases = [
            ("pgm:epsilon=2/8,linear", "pgm:epsilon=2 pgm:epsilon=8 linear"),
            ("rmi:segments=4..2^6x4", "rmi:segments=4 rmi:segments=16 rmi:segments=64"),
            (
                "tree:knots=0..3+3,sample=4/8",
                "tree:knots=0,sample=4 tree:knots=0,sample=8 tree:knots=3,sample=4 tree:knots=3,sample=8",
            ),
        ];
        for (text, expected_names) in cases {
            assert_eq!(parse_names(text).as_deref(), Ok(expected_names));
        }
    }

    #[test]
    fn invalid_sweeps_name_the_cause() {
        let cases = [
            ("pgm:epsilon=2,8", "epsilon=2/8/32"),
            ("pgm:epsilon=2/2.5", "must be an integer"),
            ("pgm:epsilon", "expected epsilon=N"),
            ("tree:knots=1..2000", "from 0 to 1023"),
            ("tree:epsilon=1/2", "no parameter `epsilon`"),
            ("tree:knots=1/2,knots=3", "given twice"),
            ("tre:knots=1/2", "unknown model"),
            ("tree:knots=1..100+1,sample=1..100+1", "more than 1000 models"),
        ];
        for (text, expected_text) in cases {
            let message = parse_names(text).unwrap_err();
            assert!(message.contains(expected_text), "{text}: {message}");
        }
    }
}

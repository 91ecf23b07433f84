//! The lists of distributions and models in `--help`.

use crate::custom_models::get_custom_models;
use cdfsort_data::Family;
use cdfsort_model::Variant;

/// The lists of distributions, models and their parameters, followed by `examples`.
pub fn format_long_help(examples: &str) -> String {
    let families = Family::ALL.into_iter().map(|family| {
        let parameter = family.parameter_name().map(|name| format!(":{name}=")).unwrap_or_default();
        format_line(&format!("{family}{parameter}"), family.description())
    });
    let variants = Variant::all().map(|variant| {
        // Every variant has `sample`, so the heading describes it once.
        let parameters = variant.parameters().filter(|parameter| parameter.name != "sample");
        let parameter_lines =
            parameters.map(|parameter| format_line(&format!("  {}=", parameter.name), parameter.summary));
        format_line(variant.name, variant.summary) + &String::from_iter(parameter_lines)
    });
    let custom_models =
        get_custom_models().into_iter().map(|model| format_line(&model.name(), "a custom model"));
    format!(
        "Distributions, for n keys of w bits, with i a key's index:\n{}\n\
         Models, which all take sample=, the samples per bucket:\n{}\n{examples}",
        String::from_iter(families),
        String::from_iter(variants.chain(custom_models)),
    )
}

fn format_line(name: &str, description: &str) -> String {
    format!("  {name:<20}{description}\n")
}

//! Parsing and formatting of model names and parameters.

use cdfsort_model::{LeafSort, Model, Search, Settings, Variant};

fn parse_model(text: &str) -> Model {
    text.parse().unwrap()
}

#[test]
fn every_variant_and_parameter_round_trips() {
    for variant in Variant::all() {
        assert_eq!(parse_model(variant.name).to_string(), variant.name);
        for parameter in variant.parameters() {
            let format_model = |value| format!("{}:{}={value}", variant.name, parameter.name);
            assert_eq!(parse_model(&format_model(parameter.min)).to_string(), format_model(parameter.min));
            assert_eq!(parse_model(&format_model(parameter.max)).to_string(), format_model(parameter.max));
            assert!(format_model(parameter.max + 1).parse::<Model>().is_err());
        }
    }
}

#[test]
fn model_name_is_canonical() {
    let model = parse_model("radix-spline: sample=64, bits = 4,epsilon=8");
    assert_eq!(model.to_string(), "radix-spline:epsilon=8,bits=4,sample=64");
    assert_eq!(model.samples_per_bucket(), Some(64));
    assert_eq!(Model::default().to_string(), "tree");
    assert_eq!(Model::default().quantiles(), Model::variants()[0].quantiles());
}

#[test]
fn parse_errors_list_the_valid_inputs() {
    for (text, expected) in [
        ("tre", "tree, tree-compare, binary-search, tree-step, linear, histogram, rmi, radix-spline, pgm"),
        ("", "unknown model"),
        ("pgm:eps=3", "no parameter `eps`; it takes epsilon, sample"),
        ("tree-step:knots=3", "it takes sample"),
        ("tree:knots", "from 0 to 1023"),
        ("tree:knots=-1", "from 0 to 1023"),
        ("rmi:segments=0", "from 1 to 1024"),
        ("pgm:epsilon=1,epsilon=2", "given twice"),
    ] {
        let message = text.parse::<Model>().unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert!("full".parse::<LeafSort>().unwrap_err().contains("guided, network"));
}

#[test]
fn only_quantile_variants_expose_their_parameters() {
    let get_search = |name| parse_model(name).quantiles().map(|quantiles| quantiles.search);
    assert_eq!(get_search("tree"), Some(Search::ShiftTree));
    assert_eq!(get_search("tree-compare"), Some(Search::CompareTree));
    assert_eq!(get_search("binary-search"), Some(Search::Binary));
    assert_eq!(get_search("pgm"), None);
}

#[test]
fn leaves_are_guided_unless_tree_step_or_network_is_selected() {
    let is_guided = |name, leaf_sort| {
        Settings { model: parse_model(name), leaf_sort, ..Settings::default() }.is_leaf_sort_guided()
    };
    assert!(is_guided("tree", LeafSort::Guided));
    assert!(is_guided("pgm", LeafSort::Guided));
    assert!(!is_guided("tree-step", LeafSort::Guided));
    assert!(!is_guided("tree", LeafSort::Network));
}

//! What the documents define, cite and qualify.

use std::{collections::HashSet, fs};

use cdfsort_report::{
    store::{Case, Input, Setup, Store, Tables},
    write_report,
};
use tempfile::TempDir;

use crate::{
    report::render_documents,
    synthetic::{add_all_rows, add_timings, build_case, store_run},
};

/// The text between each `prefix` in `document` and the following `terminator`.
fn collect_arguments<'a>(document: &'a str, prefix: &str, terminator: char) -> Vec<&'a str> {
    document.split(prefix).skip(1).map(|text| text.split_once(terminator).unwrap().0).collect()
}

fn assert_contains_all(document: &str, expected_texts: &[&str]) {
    for expected in expected_texts {
        assert!(document.contains(expected), "{expected:?} is not in {document}");
    }
}

#[test]
fn chapter_defines_and_cites_only_what_the_run_holds() {
    let mut tables = Tables::default();
    for contender in ["cdfsort", "cdfsort/pgm:epsilon=8", "cub-merge", "my_sort"] {
        add_timings(&mut tables, &build_case("entropy:words=3", "u64", 1000, contender), 1.0);
    }
    tables.inputs.push(Input {
        dataset: "entropy:words=3".into(),
        key: "u64".into(),
        n: 1000,
        family: "entropy".into(),
        ..Input::default()
    });
    let run = store_run(tables);
    let report = write_report(run.path()).unwrap();
    let [latex, bibtex] = [report.chapter, report.bibliography].map(|path| fs::read_to_string(path).unwrap());

    let terms = collect_arguments(&latex, r"\labelsep}\textbf{", '}');
    assert_eq!(terms[3..9], ["tree", "pgm", "cub-merge", r"my\_sort", "cub-used-bits", "entropy"]);
    assert_contains_all(
        &latex,
        &[
            "Parameter epsilon",
            "compares code paths",
            "An external sort",
            "Not run. CUB",
            r"the scratch of my\_sort",
        ],
    );

    let cited_keys: HashSet<_> =
        collect_arguments(&latex, r"\cite{", '}').into_iter().flat_map(|keys| keys.split(',')).collect();
    assert_eq!(cited_keys, HashSet::from_iter(collect_arguments(&latex, r"\bibitem{", '}')));
    assert!(cited_keys.contains("cdfsort:ferragina2020") && !cited_keys.contains("cdfsort:kipf2020"));
    assert!(bibtex.is_ascii() && cited_keys.iter().all(|key| bibtex.contains(&format!("{{{key},\n"))));
}

#[test]
fn labels_are_unique_and_survive_an_added_section() {
    let collect_labels = |sections: &[&str]| {
        let mut tables = Tables::default();
        for &section in sections {
            add_timings(
                &mut tables,
                &Case { section: section.into(), ..build_case("a", "u64", 1000, "std") },
                1.0,
            );
        }
        let [_, latex, _] = render_documents(tables);
        let labels = collect_arguments(&latex, r"\label{\cdfsortprefix:", '}');
        assert_eq!(labels.len(), HashSet::<_>::from_iter(&labels).len());
        assert!(
            collect_arguments(&latex, r"\ref{\cdfsortprefix:", '}')
                .iter()
                .all(|label| labels.contains(label))
        );
        labels.into_iter().map(str::to_owned).collect::<Vec<_>>()
    };
    let original_labels = collect_labels(&["Second", "Third"]);
    let mut labels = collect_labels(&["First", "Second", "Third"]);
    labels.retain(|label| !label.ends_with("-first"));
    assert_eq!(labels, original_labels);
    assert!(labels.contains(&"fig:inputs-second".to_owned()), "{labels:?}");
}

#[test]
fn verdict_counts_name_absent_contenders_and_cases_without_a_model() {
    let mut tables = Tables::default();
    for (dataset, peers) in [("short", ["ips4o", "vqsort"]), ("long", ["ips4o", "rayon"])] {
        let build_cpu_case = |contender| Case {
            backend: "cpu".into(),
            memory: "host".into(),
            ..build_case(dataset, "u64", 1000, contender)
        };
        add_all_rows(&mut tables, &build_cpu_case("cdfsort"), 1.0);
        peers.into_iter().for_each(|peer| add_timings(&mut tables, &build_cpu_case(peer), 2.0));
    }
    tables.stages[0].data.nodes = 0;
    tables.curves.clear();
    for document in render_documents(tables).map(|document| document.replace(r"$^\dagger$", "†")) {
        let expected = "2 wins, 0 ties and 0 losses. The comparison is without learned-sort, and without vqsort in \
                        1 of 2 cases. In 1 case (1 win, 0 ties and 0 losses), marked †, cdfsort fitted no model.";
        assert_contains_all(&document, &[expected, "short†"]);
        assert!(!document.contains("long†"));
    }
}

#[test]
fn transfer_time_is_listed_apart_from_sort_time() {
    let build_host_case =
        |contender| Case { memory: "host".into(), ..build_case("a", "u64", 1000, contender) };
    let mut tables = Tables::default();
    add_all_rows(&mut tables, &build_host_case("cdfsort"), 0.008);
    add_timings(&mut tables, &build_host_case("cub-radix"), 1.0);
    tables.curves.clear();
    let [_, latex, _] = render_documents(tables);
    assert_contains_all(
        &latex,
        &["& 1.00 & 7.00 & 12.5 ", "the times include transfers", "without cub-used-bits", "from 3 seeds"],
    );
}

#[test]
fn ablations_state_what_differs_and_root_models_are_not_attributed_to_the_gpu() {
    let mut tables = Tables::default();
    for (model, leaf_sort, seconds) in [
        ("tree", "guided", 1.0),
        ("tree-step", "guided", 1.5),
        ("tree", "network", 2.0),
        ("tree-step", "network", 2.0),
    ] {
        let case = build_case("a", "u64", 1000, &format!("cdfsort/{model}"));
        add_all_rows(&mut tables, &Case { leaf_sort: leaf_sort.into(), ..case }, seconds);
    }
    tables.curves.clear();
    let [_, latex, _] = render_documents(tables);
    assert_contains_all(
        &latex,
        &[
            "tree with network leaves ties with tree-step with network leaves. Both sort their leaves",
            "tree is faster than tree-step. The partition's model and the leaf sort both differ",
        ],
    );
    assert!(!latex.contains("compares code paths"));
    let caption = latex.lines().find(|line| line.ends_with(":fig:costs}")).unwrap();
    assert!(caption.contains("one CPU thread") && !caption.contains("GPU"), "{caption}");
}

#[test]
fn only_the_terminal_gives_advice() {
    let directory = TempDir::new().unwrap();
    let notes = ["a is already sorted; add --shuffle.", "a has 9 keys; a smaller n takes the first of them."];
    let setup = Setup { notes: notes.map(str::to_owned).into(), ..Setup::default() };
    let mut tables = Tables::default();
    add_timings(&mut tables, &build_case("a", "u64", 1000, "cdfsort"), 1.0);
    tables.runs.truncate(1);
    Store::create(directory.path(), setup).unwrap().save_unit("all", tables).unwrap();
    let report = write_report(directory.path()).unwrap();
    let latex = fs::read_to_string(report.chapter).unwrap();
    assert_contains_all(&latex, &["Too few repetitions", "a is already sorted.", notes[1]]);
    assert!(report.summary.contains("Use at least 3") && !latex.contains("Use at least"));
}

use std::{
    fs,
    process::{Command, Stdio},
};

use cdfsort_report::{
    store::{Case, Setup, Store, Tables},
    write_report,
};

use crate::synthetic::{SPECIAL_NAMES, add_all_rows, add_timings, build_case, store_run};

/// Returns the HTML, the LaTeX and the terminal summary for `tables`.
pub fn render_documents(tables: Tables) -> [String; 3] {
    let run = store_run(tables);
    let report = write_report(run.path()).unwrap();
    [fs::read_to_string(report.html).unwrap(), fs::read_to_string(report.chapter).unwrap(), report.summary]
}

#[test]
fn every_document_states_the_verdicts_of_the_rows() {
    let mut tables = Tables::default();
    for (dataset, radix_seconds, merge_seconds) in [("a", 16.0, 20.0), ("b", 3.0, 0.5), ("c", 1.0, 2.0)] {
        // A faster variant of cdfsort must be treated as neither a peer nor the primary series.
        for (contender, seconds) in [
            ("cdfsort/tree-step", 0.25),
            ("cdfsort", 1.0),
            ("cub-radix", radix_seconds),
            ("cub-merge", merge_seconds),
        ] {
            add_timings(&mut tables, &build_case(dataset, "u64", 1 << 20, contender), seconds);
        }
    }
    let [html, latex, terminal] = render_documents(tables);
    for document in [&html, &latex, &terminal] {
        assert!(document.contains("1 win, 1 tie and 1 loss"), "{document}");
        assert!(document.contains("against cub-merge on b"), "{document}");
        assert!(document.contains("tree is slower than tree-step"), "{document}");
    }
    assert!(html.contains("geometric mean 2.00× [2.00×, 2.00×], worst 0.50× on b"), "{html}");
}

#[test]
fn settings_and_key_types_are_never_pooled() {
    let changes: [fn(&mut Case); 6] = [
        |case| case.key = "u32".into(),
        |case| case.n = 2000,
        |case| case.payload = "index".into(),
        |case| case.order = "descending".into(),
        |case| case.memory = "host".into(),
        |case| case.threads = 1,
    ];
    for change in changes {
        let mut tables = Tables::default();
        for (contender, original_seconds, changed_seconds) in [("cdfsort", 1.0, 4.0), ("cub-radix", 3.0, 1.0)]
        {
            let mut case = build_case("a", "u64", 1000, contender);
            add_timings(&mut tables, &case, original_seconds);
            change(&mut case);
            add_timings(&mut tables, &case, changed_seconds);
        }
        let [.., terminal] = render_documents(tables);
        assert!(terminal.contains("1 win, 0 ties and 1 loss") && terminal.contains("is 0.25×"), "{terminal}");
    }
}

#[test]
fn cpu_peer_is_compared_with_cdfsort_on_the_gpu() {
    let mut tables = Tables::default();
    add_timings(&mut tables, &build_case("a", "u64", 1000, "cdfsort"), 1.0);
    add_timings(
        &mut tables,
        &Case { backend: "cpu".into(), memory: "host".into(), ..build_case("a", "u64", 1000, "std") },
        5.0,
    );
    let [.., terminal] = render_documents(tables);
    assert!(terminal.contains("5.00× against std (CPU)"), "{terminal}");
}

#[test]
fn unreliable_rows_produce_warnings_and_no_verdict() {
    let mut tables = Tables::default();
    for dataset in ["noisy", "once", "unverified"] {
        add_timings(&mut tables, &build_case(dataset, "u64", 1000, "cdfsort"), 1.0);
        add_timings(&mut tables, &build_case(dataset, "u64", 1000, "std"), 1.5);
    }
    tables.runs.retain(|row| row.case.dataset != "once" || (row.case.seed, row.data.rep) == (0, 0));
    for row in tables.runs.iter_mut().filter(|row| row.case.contender == "cdfsort") {
        row.data.seconds *= 1.0 + row.case.seed as f64;
        row.data.verified = row.case.dataset != "unverified";
    }
    let [html, ..] = render_documents(tables);
    for text in [
        "0 wins, 0 ties, 0 losses and 2 unclear",
        "Noise is too high",
        "Too few repetitions",
        "Excluded: 9 rows",
    ] {
        assert!(html.contains(text), "{text}");
    }
}

#[test]
fn run_without_rows_has_a_report() {
    assert!(
        render_documents(Tables::default()).iter().all(|document| document.contains("no verified timing"))
    );
}

#[test]
fn sections_are_in_study_order_not_measurement_order() {
    let directory = tempfile::TempDir::new().unwrap();
    let setup = Setup { sections: vec!["Early".into(), "Late".into()], ..Setup::default() };
    let mut store = Store::create(directory.path(), setup).unwrap();
    for section in ["Late", "Early"] {
        let mut tables = Tables::default();
        add_timings(
            &mut tables,
            &Case { section: section.into(), ..build_case("a", "u64", 1000, "std") },
            1.0,
        );
        store.save_unit(section, tables).unwrap();
    }
    let summary = write_report(directory.path()).unwrap().summary;
    assert!(
        summary.starts_with("Early") && summary.contains("Late") && summary.contains("unfinished"),
        "{summary}"
    );
}

fn build_special_name_tables() -> Tables {
    let mut tables = Tables::default();
    for name in SPECIAL_NAMES {
        let build_named_case =
            |contender| Case { section: SPECIAL_NAMES[3].into(), ..build_case(name, "u64", 1000, contender) };
        add_all_rows(&mut tables, &build_named_case("cdfsort"), 2.0);
        add_timings(&mut tables, &build_named_case("std"), 1.0);
    }
    tables.curves.truncate(20);
    tables
}

#[test]
fn special_names_are_escaped_in_every_document() {
    let [html, latex, terminal] = render_documents(build_special_name_tables());
    assert!(html.contains("&lt;script&gt;") && !html.contains("<script"));
    assert!(latex.contains(r"a\_b\%c\#d\&e\$f\{g\}") && !latex.contains(r"\input."));
    assert!(latex.contains(r"\cdfsortchar{東}{6771}"));
    for document in [&html, &latex, &terminal] {
        assert!(!document.contains(['\u{1b}', '\u{202e}']));
        assert!(document.contains("W [1]") && document.contains("W [2]"));
    }
}

#[test]
#[ignore = "needs pdflatex and bibtex"]
fn chapter_compiles_standalone_and_inside_a_thesis() {
    let run = store_run(build_special_name_tables());
    write_report(run.path()).unwrap();
    let thesis = r"\documentclass{book}\usepackage[T1]{fontenc}\usepackage{array,booktabs,float,graphicx,longtable}
        \begin{document}\tableofcontents\listoffigures\input{chapter}\typeout{after chapter}
        \nocite{*}\bibliographystyle{alpha}\bibliography{chapter}\end{document}";
    fs::write(run.path().join("thesis.tex"), thesis).unwrap();
    let run_program = |program, argument| {
        let mut command = Command::new(program);
        let output = command.arg(argument).stdin(Stdio::null()).current_dir(run.path()).output().unwrap();
        let log = String::from_utf8_lossy(&output.stdout).into_owned();
        assert!(output.status.success(), "{log}");
        log
    };
    run_program("pdflatex", "chapter.tex");
    let log = run_program("pdflatex", "chapter.tex");
    assert!(!log.contains("undefined"), "{log}");

    run_program("pdflatex", "thesis.tex");
    let log = run_program("bibtex", "thesis");
    assert!(!log.contains("Warning"), "{log}");
    run_program("pdflatex", "thesis.tex");
    let log = run_program("pdflatex", "thesis.tex");
    assert!(log.contains("after chapter") && !log.contains("undefined"), "{log}");
}

#[test]
fn method_names_the_peers_whose_allocation_is_timed() {
    for (peer, is_named) in [("rdst", true), ("cub-radix", false)] {
        let mut tables = Tables::default();
        add_timings(&mut tables, &build_case("a", "u64", 1000, peer), 1.0);
        let [html, ..] = render_documents(tables);
        assert_eq!(html.contains(&format!("the scratch of {peer}")), is_named, "{html}");
    }
}

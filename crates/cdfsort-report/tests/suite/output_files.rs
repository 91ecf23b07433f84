//! Which files `write_report` replaces, removes and preserves.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::SystemTime,
};

use cdfsort_report::{
    store::{Run, Setup, Store, Tables},
    write_report,
};
use tempfile::TempDir;

use crate::synthetic::{add_all_rows, add_timings, build_case, store_run};

const TABLE_FILES: [&str; 6] =
    ["runs.csv", "stages.csv", "models.csv", "inputs.csv", "curves.csv", "bandwidth.csv"];

/// A run with a `headline` figure if `contenders` has cdfsort and a peer.
fn create_timed_run(contenders: &[&str]) -> TempDir {
    let mut tables = Tables::default();
    for contender in contenders {
        add_timings(&mut tables, &build_case("a", "u64", 1000, contender), 1.0);
    }
    store_run(tables)
}

/// Replaces the rows of the run in `directory` with rows that yield no `headline` figure.
fn remove_peer_rows(directory: &Path) {
    let source = create_timed_run(&["cdfsort"]);
    for file_name in ["runs.csv", "progress.jsonl"] {
        fs::copy(source.path().join(file_name), directory.join(file_name)).unwrap();
    }
}

/// The contents and modification time of every document and figure in `directory`.
fn snapshot_outputs(directory: &Path) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let figures = fs::read_dir(directory.join("figures")).unwrap().map(|entry| entry.unwrap().path());
    let read_state = |path: PathBuf| {
        let state = (fs::read(&path).unwrap(), fs::metadata(&path).unwrap().modified().unwrap());
        (path, state)
    };
    figures.chain(["report.html", "chapter.tex"].map(|name| directory.join(name))).map(read_state).collect()
}

#[test]
fn missing_or_truncated_file_is_rejected_before_any_output_changes() {
    let mut tables = Tables::default();
    add_all_rows(&mut tables, &build_case("a", "u64", 1000, "cdfsort"), 1.0);
    let run = store_run(tables);
    write_report(run.path()).unwrap();
    let expected_outputs = snapshot_outputs(run.path());

    for file_name in TABLE_FILES.into_iter().chain(["progress.jsonl"]) {
        let path = run.path().join(file_name);
        let original = fs::read(&path).unwrap();
        let assert_rejected = |table_problem: &str| {
            let message = write_report(run.path()).unwrap_err().to_string();
            assert!(message.contains(file_name), "{message}");
            assert!(file_name == "progress.jsonl" || message.contains(table_problem), "{message}");
        };
        // Every length, so that the cuts fall at line ends, in the header and inside the last number.
        for length in 0..original.len() {
            fs::write(&path, &original[..length]).unwrap();
            assert_rejected("truncated");
        }
        assert!(Store::resume_or_create(run.path(), Setup::default()).is_err(), "{file_name}");
        fs::remove_file(&path).unwrap();
        assert_rejected("missing");
        fs::write(&path, original).unwrap();
    }
    assert!(snapshot_outputs(run.path()) == expected_outputs);
    assert!(Run::load(run.path()).is_ok());
}

#[test]
fn stale_figures_are_removed_and_user_files_are_preserved() {
    let run = create_timed_run(&["cdfsort", "cub-radix"]);
    write_report(run.path()).unwrap();
    let headline = run.path().join("figures/headline.png");
    let user_figure = run.path().join("figures/user.png");
    fs::copy(&headline, &user_figure).unwrap();

    remove_peer_rows(run.path());
    let report = write_report(run.path()).unwrap();
    assert!(user_figure.exists() && !headline.exists());
    assert!(!report.figures.is_empty() && report.figures.iter().all(|figure| figure.exists()));
    assert_eq!(report.chapter, run.path().join("chapter.tex"));
    assert!(!fs::read_to_string(report.chapter).unwrap().contains("headline"));
}

#[test]
fn chapter_without_a_valid_checksum_is_preserved() {
    let run = store_run(Tables::default());
    let chapter = write_report(run.path()).unwrap().chapter;
    let generated = fs::read_to_string(&chapter).unwrap();
    let (_, without_checksum) = generated.split_once('\n').unwrap();
    let edits: [(Vec<u8>, bool); 7] = [
        (generated.replace("Summary", "Sumnary").into(), true),
        (format!("{generated}% appended\n").into(), true),
        (format!("% prepended\n{generated}").into(), true),
        (generated.replacen('\n', " appended to line 1\n", 1).into(), true),
        ([generated.as_bytes(), b"Latin-1: \xe9"].concat(), true),
        (without_checksum.into(), false),
        (Vec::new(), false),
    ];
    for (edited, has_checksum) in edits {
        fs::write(&chapter, &edited).unwrap();
        let report = write_report(run.path()).unwrap();
        assert_eq!(fs::read(&chapter).unwrap(), edited);
        let [preserved] = &report.preserved_chapters[..] else { panic!("{:?}", report.preserved_chapters) };
        assert_eq!((&preserved.path, preserved.has_checksum), (&chapter, has_checksum));
        assert_eq!(report.chapter, run.path().join("chapter-new-1.tex"));
        assert_eq!(fs::read_to_string(report.chapter).unwrap(), generated);
    }
}

#[test]
fn edited_alternative_chapter_is_preserved() {
    let run = store_run(Tables::default());
    let edited_paths = ["chapter.tex", "chapter-new-1.tex"].map(|name| run.path().join(name));
    for path in &edited_paths {
        fs::write(path, "edited").unwrap();
    }
    assert_eq!(write_report(run.path()).unwrap().chapter, run.path().join("chapter-new-2.tex"));
    assert!(edited_paths.iter().all(|path| fs::read_to_string(path).unwrap() == "edited"));
}

#[test]
fn edited_bibliography_is_preserved() {
    let run = store_run(Tables::default());
    let path = write_report(run.path()).unwrap().bibliography;
    let generated = fs::read_to_string(&path).unwrap();
    assert_eq!(write_report(run.path()).unwrap().bibliography, path);

    let edited = generated.clone() + "@misc{user_entry}";
    fs::write(&path, &edited).unwrap();
    let report = write_report(run.path()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), edited);
    assert_eq!(fs::read_to_string(report.bibliography).unwrap(), generated);
    assert!(report.summary.contains("chapter-new-1.bib"), "{}", report.summary);
}

#[test]
fn figures_of_an_edited_chapter_are_preserved() {
    let run = create_timed_run(&["cdfsort", "cub-radix"]);
    let chapter = write_report(run.path()).unwrap().chapter;
    let user_figure = run.path().join("figures/user.pdf");
    fs::write(&user_figure, "user figure").unwrap();
    let edited = fs::read_to_string(&chapter).unwrap() + r"\includegraphics{\cdfsortfigures/user.pdf}";
    fs::write(&chapter, edited).unwrap();
    write_report(run.path()).unwrap();

    remove_peer_rows(run.path());
    write_report(run.path()).unwrap();
    assert!(user_figure.exists() && run.path().join("figures/headline.pdf").exists());
}

/// A hard link shares the old inode, so it would see a write in place but does not see a rename.
#[test]
fn outputs_are_replaced_by_rename_and_leave_no_temporary_file() {
    let run = create_timed_run(&["cdfsort", "cub-radix"]);
    write_report(run.path()).unwrap();
    let original_outputs = snapshot_outputs(run.path());
    let link_directory = TempDir::new().unwrap();
    let get_link_path = |path: &Path| link_directory.path().join(path.file_name().unwrap());
    for path in original_outputs.keys() {
        fs::hard_link(path, get_link_path(path)).unwrap();
    }

    remove_peer_rows(run.path());
    write_report(run.path()).unwrap();
    for (path, (original_bytes, _)) in &original_outputs {
        assert!(fs::read(path).ok().as_ref() != Some(original_bytes), "{path:?} was not rebuilt");
        assert!(fs::read(get_link_path(path)).unwrap() == *original_bytes, "{path:?} was written in place");
    }
    for directory in [run.path(), &run.path().join("figures")] {
        for entry in fs::read_dir(directory).unwrap() {
            let file_name = entry.unwrap().file_name().into_string().unwrap();
            assert!(file_name == ".lock" || !file_name.starts_with('.'), "{file_name}");
        }
    }
}

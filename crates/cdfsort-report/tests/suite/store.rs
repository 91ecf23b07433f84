use std::{collections::BTreeMap, ffi::OsString, fs, path::Path};

use cdfsort_report::{
    Error,
    store::{Input, Row, Run, Setup, Store, Tables, Timing},
};
use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;

use crate::synthetic::{SPECIAL_NAMES, build_case, store_run};

fn build_unit_rows(name: &str) -> Tables {
    let build_timing = |rep| Row {
        case: build_case(name, "u64", 8, "std"),
        data: Timing { rep, seconds: 0.25, verified: true },
    };
    let input = Input { dataset: name.into(), hash: "ab".into(), ..Input::default() };
    Tables { runs: vec![build_timing(0), build_timing(1)], inputs: vec![input], ..Tables::default() }
}

fn read_files(directory: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(directory).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn resume_after_a_kill_at_any_byte_neither_loses_nor_duplicates_rows() {
    const UNITS: [&str; 2] = ["first", "é,\n\""];
    const WRITE_ORDER: [&str; 3] = ["runs.csv", "inputs.csv", "progress.jsonl"];
    let uninterrupted = TempDir::new().unwrap();
    let mut store = Store::create(uninterrupted.path(), Setup::default()).unwrap();
    let mut states = vec![read_files(uninterrupted.path())];
    for name in UNITS {
        store.save_unit(name, build_unit_rows(name)).unwrap();
        states.push(read_files(uninterrupted.path()));
    }

    // Replay each unit's writes byte by byte, and resume from every intermediate state.
    for (committed_count, pair) in states.windows(2).enumerate() {
        let mut state = pair[0].clone();
        for file in WRITE_ORDER.map(OsString::from) {
            let complete = &pair[1][&file];
            for length in state.get(&file).map_or(0, Vec::len)..complete.len() {
                state.insert(file.clone(), complete[..length].to_vec());
                let directory = TempDir::new().unwrap();
                state.iter().for_each(|(name, bytes)| fs::write(directory.path().join(name), bytes).unwrap());
                assert_eq!(Run::load(directory.path()).unwrap().tables.runs.len(), 2 * committed_count);

                let mut resumed = Store::resume_or_create(directory.path(), Setup::default()).unwrap();
                assert_eq!(UNITS.iter().filter(|name| resumed.has_unit(name)).count(), committed_count);
                UNITS.iter().for_each(|name| resumed.save_unit(name, build_unit_rows(name)).unwrap());
                assert_eq!(
                    read_files(directory.path()),
                    states[UNITS.len()],
                    "{file:?} truncated to {length}"
                );
            }
            state.insert(file, complete.clone());
        }
    }
}

#[test]
fn directory_is_reusable_after_a_kill_before_the_manifest_is_written() {
    let directory = TempDir::new().unwrap();
    for (name, text) in [
        (".lock", ""),
        ("progress.jsonl", ""),
        ("manifest.json.part", "{\"for"),
        (".manifest.json.aB3dE9", "{"),
    ] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    Store::resume_or_create(directory.path(), Setup::default()).unwrap().finish_run().unwrap();
    assert!(Run::load(directory.path()).unwrap().manifest.finished.is_some());
}

#[test]
fn finish_run_discards_uncommitted_rows_and_records_the_hashes() {
    let directory = TempDir::new().unwrap();
    Store::create(directory.path(), Setup::default()).unwrap().save_unit("a", build_unit_rows("a")).unwrap();
    fs::write(directory.path().join("models.csv"), "dataset,ke").unwrap();
    Store::resume_or_create(directory.path(), Setup::default()).unwrap().finish_run().unwrap();
    let run = Run::load(directory.path()).unwrap();
    assert_eq!(run.tables, build_unit_rows("a"));
    assert_eq!(run.manifest.input_hashes["a"].values().collect::<Vec<_>>(), ["ab"]);
}

#[test]
fn existing_files_are_never_overwritten() {
    let run = store_run(build_unit_rows("a"));
    let before = read_files(run.path());
    assert!(matches!(Store::create(run.path(), Setup::default()), Err(Error::DirectoryNotEmpty(_))));
    let other = Setup { study: Some("another".into()), ..Setup::default() };
    assert!(matches!(
        Store::resume_or_create(run.path(), other),
        Err(Error::SetupMismatch { property: "study file", .. })
    ));
    assert_eq!(read_files(run.path()), before);

    let unrelated = TempDir::new().unwrap();
    fs::write(unrelated.path().join("runs.csv"), "user data").unwrap();
    assert!(matches!(
        Store::resume_or_create(unrelated.path(), Setup::default()),
        Err(Error::DirectoryNotEmpty(_))
    ));
    assert_eq!(read_files(unrelated.path()).len(), 1);

    let [a, b] = [(); 2]
        .map(|()| Store::create_in_subdirectory(unrelated.path(), "../zipf", Setup::default()).unwrap());
    assert_ne!(a.directory(), b.directory());
    assert_eq!(a.directory().parent(), Some(unrelated.path()));
}

#[test]
fn second_writer_is_rejected_while_the_lock_is_held() {
    let directory = TempDir::new().unwrap();
    let first = Store::resume_or_create(directory.path(), Setup::default()).unwrap();
    assert!(matches!(Store::resume_or_create(directory.path(), Setup::default()), Err(Error::Locked(_))));
    drop(first);
    assert!(Store::resume_or_create(directory.path(), Setup::default()).is_ok());
}

#[test]
fn input_is_stored_once_and_a_changed_hash_is_rejected() {
    let directory = TempDir::new().unwrap();
    let mut store = Store::create(directory.path(), Setup::default()).unwrap();
    store.save_unit("one", build_unit_rows("a")).unwrap();
    store.save_unit("two", build_unit_rows("a")).unwrap();
    let mut changed = build_unit_rows("a");
    changed.inputs[0].hash = "cd".into();
    assert!(matches!(store.save_unit("three", changed), Err(Error::InputChanged(_))));
    let tables = Run::load(directory.path()).unwrap().tables;
    assert_eq!((tables.runs.len(), tables.inputs.len()), (4, 1));
}

#[test]
fn saving_to_a_finished_run_marks_it_unfinished() {
    let run = store_run(build_unit_rows("a"));
    Store::resume_or_create(run.path(), Setup::default())
        .unwrap()
        .save_unit("b", build_unit_rows("b"))
        .unwrap();
    let reloaded = Run::load(run.path()).unwrap();
    assert_eq!(reloaded.manifest.finished, None);
    assert_eq!(reloaded.tables.runs.len(), 4);
}

#[test]
fn load_error_identifies_the_corruption() {
    let run = store_run(build_unit_rows("a"));
    let corrupt_and_load = |file: &str, from: &str, to: &str| {
        let path = run.path().join(file);
        fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        Run::load(run.path()).unwrap_err().to_string()
    };
    let error = corrupt_and_load("runs.csv", "1,0.25", "1,invalid");
    assert!(error.contains("runs.csv") && error.contains("line: 3"), "{error}");
    let error = corrupt_and_load("manifest.json", "\"format_version\": 1", "\"format_version\": 2");
    assert!(error.contains("format version 2"), "{error}");
    assert!(matches!(Run::load(&run.path().join("missing")), Err(Error::MissingManifest(_))));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn names_round_trip_and_are_never_formulas(
        name in prop_oneof![
            "[-=+@'\t\r\n\" ,a]{0,5}",
            "\\PC{0,20}",
            prop::sample::select(&SPECIAL_NAMES[..]).prop_map(String::from),
        ]
    ) {
        let run = store_run(build_unit_rows(&name));
        prop_assert_eq!(Run::load(run.path()).unwrap().tables, build_unit_rows(&name));
        for record in csv::Reader::from_path(run.path().join("runs.csv")).unwrap().records() {
            prop_assert!(!record.unwrap()[0].starts_with(['=', '+', '-', '@', '\t', '\r']));
        }
    }
}

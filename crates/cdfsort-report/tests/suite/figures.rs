use std::{fs, path::Path};

use cdfsort_report::{
    Trace, TraceStep, draw_trace,
    store::{Case, Tables},
    write_report,
};
use resvg::usvg::{Group, Node, Options, Rect, Tree};
use tempfile::TempDir;

use crate::synthetic::{SPECIAL_NAMES, add_all_rows, add_timings, build_case, store_run};

/// Appends the text and glyph bounding box of every text node in `group` to `labels`.
fn collect_labels(group: &Group, labels: &mut Vec<(String, Rect)>) {
    for node in group.children() {
        match node {
            Node::Group(group) => collect_labels(group, labels),
            Node::Text(text) => {
                let bounds = text.flattened().bounding_box().transform(text.abs_transform());
                labels.extend(bounds.map(|bounds| (text.chunks()[0].text().to_owned(), bounds)));
            }
            _ => {}
        }
    }
}

/// Asserts that no label is clipped or overlaps another. It uses the renderer's glyph positions, which are
/// independent of the layout code's measurements.
fn assert_labels_legible(path: &Path) {
    let mut options = Options::default();
    options.fontdb_mut().load_font_data(dejavu::sans::regular().to_vec());
    options.fontdb_mut().load_font_data(dejavu::sans::bold().to_vec());
    let tree = Tree::from_data(&fs::read(path).unwrap(), &options).unwrap();
    let mut labels = Vec::new();
    collect_labels(tree.root(), &mut labels);
    assert!(labels.len() > 3, "{path:?} has too few labels");
    for (index, (text, bounds)) in labels.iter().enumerate() {
        let is_inside = bounds.right() <= tree.size().width() && bounds.bottom() <= tree.size().height();
        assert!(is_inside && bounds.left() >= 0.0 && bounds.top() >= 0.0, "{path:?} clips {text:?}");
        let overlap = labels[..index].iter().find(|(_, other)| other.intersect(bounds).is_some());
        assert!(overlap.is_none(), "in {path:?}, {text:?} overlaps {overlap:?}");
    }
}

/// Writes the report of `tables`, checks every figure file, and returns the file stems.
fn render_figures(tables: Tables) -> Vec<String> {
    let run = store_run(tables);
    let mut names = Vec::new();
    for path in write_report(run.path()).unwrap().figures {
        let bytes = fs::read(&path).unwrap();
        match path.extension().unwrap().to_str().unwrap() {
            "pdf" => {
                assert!(bytes.starts_with(b"%PDF") && bytes.windows(6).any(|window| window == b"DejaVu"))
            }
            "png" => assert!(png::Decoder::new(std::io::Cursor::new(bytes)).read_info().is_ok()),
            _ => {
                assert_labels_legible(&path);
                names.push(path.file_stem().unwrap().to_str().unwrap().to_owned());
            }
        }
    }
    names
}

#[test]
fn study_produces_every_kind_of_figure() {
    let mut tables = Tables::default();
    let models = ["tree", "tree-step", "linear", "radix-spline", "tree:sample=4", "tree:sample=128"];
    for (dataset, key) in ["zipf:s=0.5", "zipf:s=1", "zipf:s=2", "keys.npy"]
        .into_iter()
        .flat_map(|name| [(name, "u64"), (name, "f32")])
    {
        for n in [1000, 1 << 10, 29_468, 1 << 28] {
            for (time_factor, model) in
                (1..).zip(models).filter(|&(index, _)| index == 1 || (n == 1 << 28 && key == "u64"))
            {
                let seconds = 2e-5 + n as f64 * 2e-11 * f64::from(time_factor);
                add_all_rows(&mut tables, &build_case(dataset, key, n, &format!("cdfsort/{model}")), seconds);
            }
            add_timings(&mut tables, &build_case(dataset, key, n, "cub-radix"), 1e-5 + n as f64 * 6e-11);
        }
    }
    tables.curves.retain(|point| (&*point.dataset, &*point.key, point.n) == ("keys.npy", "u64", 1 << 28));
    let expected = "headline sweep variants shape sizes speedup stages sample-size \
                    ablation-partition-model-and-leaves costs fronts cdf-keys-npy-u64";
    assert_eq!(render_figures(tables).join(" "), expected);
}

#[test]
fn thread_sweep_has_figures_only_for_its_largest_count() {
    let mut tables = Tables::default();
    for threads in [1, 2, 4, 64] {
        let case = Case {
            threads,
            backend: "cpu".into(),
            memory: "host".into(),
            ..build_case("a", "u64", 1000, "cdfsort")
        };
        add_timings(&mut tables, &case, 1.0 / threads as f64);
    }
    assert_eq!(
        render_figures(tables),
        ["inputs-on-the-cpu-with-64-threads", "threads-on-the-cpu-with-64-threads"]
    );
}

#[test]
fn labels_do_not_overlap_for_1_or_60_inputs_with_special_names() {
    for input_count in [1, 60] {
        let mut tables = Tables::default();
        let names =
            SPECIAL_NAMES.iter().rev().map(|&name| name.to_owned()).chain((0..).map(|i| format!("file {i}")));
        for (index, name) in (1..=input_count).zip(names) {
            add_all_rows(&mut tables, &build_case(&name, "u64", 123_457 * index, "cdfsort"), 1e-3);
            add_timings(
                &mut tables,
                &build_case(&name, "u64", 123_457 * index, SPECIAL_NAMES[7]),
                1e-6 * (index as f64).powi(4),
            );
        }
        tables.curves.truncate(5);
        assert_eq!(render_figures(tables).contains(&"inputs-2".to_owned()), input_count > 1);
    }
}

#[test]
fn trace_is_legible_up_to_64_keys_and_rejected_above() {
    let build_trace = |key_count: usize, first_key: u64| {
        let keys: Vec<String> = (first_key..).take(key_count).map(|key| key.to_string()).collect();
        let steps = (1..=key_count.ilog2()).flat_map(|k| (0..k).rev().map(move |j| (1 << k, 1 << j)));
        Trace { steps: steps.map(|(k, j)| TraceStep { k, j, keys: keys.clone() }).collect(), keys }
    };
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("trace.svg");
    for (key_count, first_key) in [(1, 0), (16, 0), (8, u64::MAX / 2), (64, 0)] {
        draw_trace(&build_trace(key_count, first_key), &path).unwrap();
        assert_labels_legible(&path);
    }
    assert!(draw_trace(&build_trace(128, 0), &path).unwrap_err().to_string().contains("64 keys"));
    assert!(
        draw_trace(&build_trace(4, 0), &path.with_extension("gif")).unwrap_err().to_string().contains(".svg")
    );
}

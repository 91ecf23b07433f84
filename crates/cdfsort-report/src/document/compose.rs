//! Assembles the sections of the report, and numbers its figures and tables.

use std::collections::HashSet;

use super::{
    blocks::{Block, Definition, Document, FigurePage, Heading, Reference, Table},
    definitions, findings, method, tables, threats,
};
use crate::{
    analysis::{Analysis, Group, NO_MODEL_CAPTION, NO_MODEL_MARKER},
    figures::{self, Figure},
    text::{collect_unique, join_optional, join_slugs, slugify},
};

/// An introductory paragraph that cites the figures and tables, followed by the other fields in order.
#[derive(Default)]
struct Passage<'a> {
    introduction: &'a str,
    bullets: Vec<String>,
    definitions: Vec<Definition>,
    figures: Vec<Figure>,
    /// Each table with the name in its label. Tables with no rows are omitted.
    tables: Vec<(String, Table)>,
}

#[derive(Default)]
struct DocumentBuilder {
    blocks: Vec<Block>,
    figure_count: usize,
    table_count: usize,
    used_labels: HashSet<String>,
}

pub fn compose_document(analysis: &Analysis) -> Document {
    let setup = &analysis.run.manifest.setup;
    let palette = figures::build_palette(analysis);
    let mut builder = DocumentBuilder::default();
    builder.add_summary(analysis);

    builder.start_section("Definitions");
    let input_tables = vec![("inputs".to_owned(), tables::build_input_table(analysis))];
    let subsections = [
        ("Algorithm", definitions::ALGORITHM_INTRODUCTION, definitions::define_stages(), Vec::new()),
        ("Variants", definitions::VARIANT_INTRODUCTION, definitions::define_variants(analysis), Vec::new()),
        (
            "Baselines",
            "A contender is cdfsort or one of these sorts.",
            definitions::define_baselines(analysis),
            Vec::new(),
        ),
        ("Inputs", definitions::INPUT_INTRODUCTION, definitions::define_inputs(analysis), input_tables),
    ];
    for (title, introduction, definitions, tables) in subsections {
        if !definitions.is_empty() || tables.iter().any(|(_, table)| !table.rows.is_empty()) {
            builder.start_subsection("definitions", title);
            builder.add_passage(Passage { introduction, definitions, tables, ..Passage::default() });
        }
    }

    builder.start_section("Set-up");
    builder.add_passage(Passage {
        introduction: "The run's manifest records this set-up, the study file if there is one, and a \
                       hash of every input.",
        bullets: method::collect_notes(analysis),
        tables: vec![("set-up".to_owned(), method::build_setup_table(analysis))],
        ..Passage::default()
    });

    builder.start_section("Method");
    for text in method::describe_method(analysis) {
        builder.blocks.push(Block::Paragraph(text, Vec::new()));
    }

    builder.start_section("Results");
    for (group, figures) in analysis.groups.iter().zip(figures::plot_groups(analysis, &palette)) {
        if analysis.has_multiple_groups() {
            builder.start_subsection("results", &analysis.format_group_title(group));
        }
        let tables = [
            ("results", tables::build_result_table(group)),
            ("transfers", tables::build_transfer_table(group)),
            ("models", tables::build_model_table(analysis, group)),
        ];
        builder.add_passage(Passage {
            introduction: &findings::describe_group(group),
            bullets: findings::describe_variants(group),
            figures,
            tables: tables.map(|(name, table)| (analysis.format_group_slug(name, group), table)).into(),
            ..Passage::default()
        });
    }

    let figures = figures::plot_root_models(analysis, &palette);
    if !figures.is_empty() {
        builder.start_section("Root models");
        let introduction = method::ROOT_MODEL_METHOD;
        builder.add_passage(Passage { introduction, figures, ..Passage::default() });
    }

    if let Some(introduction) = &findings::describe_worst_case(analysis) {
        builder.start_section("Where cdfsort loses");
        let tables = vec![("losses".to_owned(), tables::build_loss_table(analysis))];
        builder.add_passage(Passage { introduction, tables, ..Passage::default() });
    }

    builder.start_section("Threats to validity");
    builder.add_passage(Passage {
        introduction: "These limits apply to the results of this run.",
        definitions: threats::list_threats(analysis),
        ..Passage::default()
    });

    let title = if setup.title.is_empty() { "Evaluation of cdfsort" } else { &setup.title };
    let definitions = builder.blocks.iter().flat_map(|block| match block {
        Block::Definitions(definitions) => &definitions[..],
        _ => &[],
    });
    let references = collect_unique(definitions.flat_map(|definition| definition.citations.clone()));
    Document { title: title.to_owned(), blocks: builder.blocks, references }
}

/// Appends the explanation of [`NO_MODEL_MARKER`] to `caption` if `has_marker`.
fn explain_marker(caption: String, has_marker: bool) -> String {
    if has_marker { format!("{caption} {NO_MODEL_CAPTION}") } else { caption }
}

impl DocumentBuilder {
    fn start_section(&mut self, title: &str) {
        let label = self.reserve_label("sec", &slugify(title));
        self.blocks.push(Block::Section(Heading { title: title.to_owned(), label }));
    }

    fn start_subsection(&mut self, section_name: &str, title: &str) {
        let label = self.reserve_label("sec", &join_slugs(section_name, title));
        self.blocks.push(Block::Subsection(Heading { title: title.to_owned(), label }));
    }

    fn add_summary(&mut self, analysis: &Analysis) {
        self.start_section("Summary");
        let sentences =
            [Some(findings::describe_verdicts(analysis)), findings::describe_worst_case(analysis)];
        self.blocks.push(Block::Paragraph(join_optional(sentences, " "), Vec::new()));
        let warnings = findings::collect_warnings(analysis);
        self.blocks.extend(warnings.into_iter().map(|warning| Block::Warning(warning.text)));

        if let Some((introduction, bullets)) = findings::describe_headline(analysis) {
            let figures = figures::plot_headline(analysis).into_iter().collect();
            self.add_passage(Passage { introduction: &introduction, bullets, figures, ..Passage::default() });
        }

        let describe_variants = |group: &Group| {
            let prefix = if analysis.has_multiple_groups() {
                analysis.format_group_title(group) + ". "
            } else {
                String::new()
            };
            findings::describe_variants(group).into_iter().map(move |finding| format!("{prefix}{finding}"))
        };
        let bullets = collect_unique(analysis.groups.iter().flat_map(describe_variants));
        if !bullets.is_empty() {
            let introduction = "The variants of cdfsort compare as follows.";
            self.add_passage(Passage { introduction, bullets, ..Passage::default() });
        }

        let overview = tables::build_overview_table(analysis);
        if analysis.has_multiple_groups() && !overview.rows.is_empty() {
            let introduction = "Each section of the run is summarised by key type and size.";
            self.add_passage(Passage {
                introduction,
                tables: vec![("overview".to_owned(), overview)],
                ..Passage::default()
            });
        }
    }

    fn add_passage(&mut self, Passage { introduction, bullets, definitions, figures, tables }: Passage) {
        let mut references = Vec::new();
        let mut numbered_blocks = Vec::new();
        for Figure { file_stem, caption, pages } in figures {
            let page_count = pages.len();
            for (page_number, canvas) in (1..).zip(pages) {
                self.figure_count += 1;
                let label = self.reserve_label("fig", &file_stem);
                let file_stem = label["fig:".len()..].to_owned();
                let reference = Reference { kind: "Figure", number: self.figure_count, label };
                let mut caption = explain_marker(caption.clone(), canvas.contains_text(NO_MODEL_MARKER));
                if page_count > 1 {
                    caption += &format!(" Part {page_number} of {page_count}.");
                }
                references.push(reference.clone());
                numbered_blocks.push(Block::Figure(
                    reference,
                    FigurePage { file_stem, caption, canvas, svg: String::new() },
                ));
            }
        }
        for (name, mut table) in tables.into_iter().filter(|(_, table)| !table.rows.is_empty()) {
            self.table_count += 1;
            let label = self.reserve_label("tab", &name);
            let reference = Reference { kind: "Table", number: self.table_count, label };
            let has_marker = table.contains_text(NO_MODEL_MARKER);
            table.caption = explain_marker(table.caption, has_marker);
            references.push(reference.clone());
            numbered_blocks.push(Block::Table(reference, table));
        }
        let chunks = references.chunk_by(|a, b| a.kind == b.kind);
        let ranges = chunks.map(|chunk| (chunk[0].clone(), chunk[chunk.len() - 1].clone()));
        self.blocks.push(Block::Paragraph(introduction.to_owned(), ranges.collect()));
        if !bullets.is_empty() {
            self.blocks.push(Block::Bullets(bullets));
        }
        if !definitions.is_empty() {
            self.blocks.push(Block::Definitions(definitions));
        }
        self.blocks.extend(numbered_blocks);
    }

    /// Reserves and returns the first unused label of `kind:name`, `kind:name-2`, `kind:name-3` and so on.
    fn reserve_label(&mut self, kind: &str, name: &str) -> String {
        let numbered = (2..).map(|number| format!("{kind}:{name}-{number}"));
        let mut candidates = [format!("{kind}:{name}")].into_iter().chain(numbered);
        candidates.find(|candidate| self.used_labels.insert(candidate.clone())).unwrap_or_default()
    }
}

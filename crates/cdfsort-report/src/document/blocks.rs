//! The blocks of a report, independent of the output format.

use serde::Serialize;

use super::bibliography::{Citation, Source};
use crate::plot::Canvas;

/// A whole report. Its serialised form is the context of the template `assets/report.html`.
#[derive(Serialize)]
pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
    /// The cited sources, in order of first citation.
    pub references: Vec<Citation>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Block {
    Section(Heading),
    Subsection(Heading),
    /// The text, and the inclusive ranges of figures and tables that are cited after it.
    Paragraph(String, Vec<(Reference, Reference)>),
    Bullets(Vec<String>),
    Definitions(Vec<Definition>),
    Warning(String),
    Table(Reference, Table),
    Figure(Reference, FigurePage),
}

#[derive(Serialize)]
pub struct Heading {
    pub title: String,
    /// As in [`Reference::label`].
    pub label: String,
}

/// A term and its explanation.
#[derive(Serialize)]
pub struct Definition {
    pub term: String,
    pub text: String,
    /// The sources that are cited after `text`.
    pub citations: Vec<Citation>,
}

impl Definition {
    pub fn new(term: &str, text: &str) -> Self {
        Self { term: term.to_owned(), text: text.to_owned(), citations: Vec::new() }
    }

    pub fn with_sources(self, sources: &[&Source]) -> Self {
        Self { citations: sources.iter().map(|source| source.to_citation()).collect(), ..self }
    }
}

/// The number and label of a figure or a table.
#[derive(Clone, Serialize)]
pub struct Reference {
    /// `Figure` or `Table`.
    pub kind: &'static str,
    pub number: usize,
    /// The LaTeX label and HTML id, such as `fig:headline`. It is derived from names and not from `number`, so
    /// that a thesis's references survive the addition of a figure.
    pub label: String,
}

/// One page of a figure, which is saved as one file per format.
#[derive(Serialize)]
pub struct FigurePage {
    pub file_stem: String,
    pub caption: String,
    #[serde(skip)]
    pub canvas: Canvas,
    /// Empty until the figure is saved.
    pub svg: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnKind {
    /// Left-aligned text that may wrap.
    Text,
    /// Short left-aligned text that does not wrap.
    Label,
    /// Right-aligned.
    Number,
}

#[derive(Serialize)]
pub struct Column {
    pub header: String,
    pub kind: ColumnKind,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TableRow {
    Cells(Vec<String>),
    /// A heading for the following rows, which spans all columns.
    Subheading(String),
}

#[derive(Serialize)]
pub struct Table {
    pub caption: String,
    pub columns: Vec<Column>,
    pub rows: Vec<TableRow>,
}

impl Table {
    pub fn new(caption: &str, columns: &[(&str, ColumnKind)]) -> Self {
        let columns =
            columns.iter().map(|&(header, kind)| Column { header: header.to_owned(), kind }).collect();
        Self { caption: caption.to_owned(), columns, rows: Vec::new() }
    }

    pub fn push_row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(TableRow::Cells(cells.into_iter().collect()));
    }

    /// Appends a subheading row with `text`, unless the most recent subheading has the same text.
    pub fn set_subheading(&mut self, text: &str) {
        let current = self.rows.iter().rev().find_map(|row| match row {
            TableRow::Subheading(text) => Some(text.as_str()),
            TableRow::Cells(_) => None,
        });
        if current != Some(text) {
            self.rows.push(TableRow::Subheading(text.to_owned()));
        }
    }

    /// Whether any cell or subheading contains `pattern`.
    pub(super) fn contains_text(&self, pattern: &str) -> bool {
        self.rows.iter().any(|row| match row {
            TableRow::Cells(cells) => cells.iter().any(|cell| cell.contains(pattern)),
            TableRow::Subheading(text) => text.contains(pattern),
        })
    }

    /// Iterates over the cells of each row that is not a subheading.
    pub(super) fn iter_cell_rows(&self) -> impl Iterator<Item = &[String]> {
        self.rows.iter().filter_map(|row| match row {
            TableRow::Cells(cells) => Some(&cells[..]),
            TableRow::Subheading(_) => None,
        })
    }
}

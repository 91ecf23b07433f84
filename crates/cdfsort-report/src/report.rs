//! Writes a run's figures and documents.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rayon::prelude::*;

use crate::{
    Error, Result,
    analysis::Analysis,
    atomic::write_atomically,
    chapter::{PreservedChapter, SavedChapter, save_chapter},
    document::{
        Block, Document, FigurePage, compose_document, format_figure_argument, render_bibtex,
        render_terminal_summary,
    },
    plot::{FIGURE_EXTENSIONS, RenderedFigure},
    store::Run,
    text::escape_control_chars,
};

/// The result of [`write_report`].
#[derive(Clone, Debug)]
pub struct ReportOutput {
    /// The path of `report.html`.
    pub html: PathBuf,
    /// The path of the new chapter: `chapter.tex`, unless that is in `preserved_chapters`.
    pub chapter: PathBuf,
    /// The chapter files that were not overwritten because they may contain edits.
    pub preserved_chapters: Vec<PreservedChapter>,
    /// The path of the new BibTeX database: `chapter.bib`, unless that may contain edits.
    pub bibliography: PathBuf,
    /// The path of every figure in every format, in report order.
    pub figures: Vec<PathBuf>,
    /// The results and warnings as plain text, for a terminal.
    pub summary: String,
}

/// Generates the figures, `report.html`, `chapter.tex` and `chapter.bib` of the run stored in `directory`.
///
/// It replaces the previous report and its figures, each file atomically. It does not modify the rows, the
/// manifest, an edited chapter or bibliography, or any other file.
/// If a table is missing or truncated, nothing is written.
pub fn write_report(directory: &Path) -> Result<ReportOutput> {
    let run = Run::load(directory)?;
    let analysis = Analysis::new(&run);
    let mut document = compose_document(&analysis);

    let figure_directory = directory.join("figures");
    let figures = save_figures(&mut document, &figure_directory)?;
    let html = directory.join("report.html");
    write_atomically(&html, document.to_html()?.as_bytes())?;
    let chapter = save_chapter(directory, "tex", &document.to_latex())?;
    let bibliography = save_chapter(directory, "bib", &render_bibtex())?;
    remove_stale_figures(&figure_directory, &chapter, &figures)?;
    let mut summary = render_terminal_summary(&analysis);
    for preserved in &bibliography.preserved {
        summary.push('\n');
        summary += &escape_control_chars(&format!(
            "{} was not overwritten, because it may have been edited. The new bibliography is {}.",
            preserved.path.display(),
            bibliography.path.display()
        ));
    }
    Ok(ReportOutput {
        html,
        chapter: chapter.path,
        preserved_chapters: chapter.preserved,
        figures,
        bibliography: bibliography.path,
        summary,
    })
}

/// Saves every figure of `document` in every format, sets [`FigurePage::svg`], and returns the paths.
fn save_figures(document: &mut Document, figure_directory: &Path) -> Result<Vec<PathBuf>> {
    fs::create_dir_all(figure_directory).map_err(Error::with_path(figure_directory))?;
    let pages = document.blocks.par_iter_mut().filter_map(|block| match block {
        Block::Figure(_, page) => Some(page),
        _ => None,
    });
    let save_page = |page: &mut FigurePage| {
        let figure = RenderedFigure::new(&page.canvas)?;
        let paths = FIGURE_EXTENSIONS
            .map(|extension| figure_directory.join(format!("{}.{extension}", page.file_stem)));
        paths.iter().try_for_each(|path| figure.save_as(path))?;
        page.svg = figure.svg;
        Ok(paths)
    };
    Ok(pages.map(save_page).collect::<Result<Vec<_>>>()?.concat())
}

/// Removes the figures that the replaced chapter included, unless they are in `current_figures` or a preserved
/// chapter mentions them. A user's own files are never removed, because no generated chapter includes them.
fn remove_stale_figures(
    figure_directory: &Path,
    chapter: &SavedChapter,
    current_figures: &[PathBuf],
) -> Result<()> {
    let Some(replaced_text) = &chapter.replaced_text else { return Ok(()) };
    let is_obsolete = |(stem, extension): (&str, &str)| {
        FIGURE_EXTENSIONS.contains(&extension)
            && replaced_text.contains(&format_figure_argument(stem))
            && !chapter.preserved.iter().any(|preserved| preserved.text.contains(stem))
    };
    for entry in fs::read_dir(figure_directory).map_err(Error::with_path(figure_directory))? {
        let path = entry.map_err(Error::with_path(figure_directory))?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        if file_name.rsplit_once('.').is_some_and(is_obsolete) && !current_figures.contains(&path) {
            fs::remove_file(&path).map_err(Error::with_path(&path))?;
        }
    }
    Ok(())
}

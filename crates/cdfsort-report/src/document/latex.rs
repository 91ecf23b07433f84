//! The LaTeX back end.

use super::blocks::{Block, ColumnKind, Definition, Document, Heading, Reference, Table, TableRow};
use crate::{
    plot::FIGURE_WIDTH,
    text::{SUPERSCRIPT_DIGITS, escape_control_chars, format_list},
};

/// After this many character widths without a space, a line break is allowed at the next punctuation mark.
const SOFT_BREAK_WIDTH: usize = 16;
/// After this many, a line break is allowed anywhere.
const HARD_BREAK_WIDTH: usize = 24;
/// The width of a line of text, in points.
const LINE_WIDTH: f64 = FIGURE_WIDTH;
/// The mean width of a character in a table, in points.
const CHAR_WIDTH: f64 = 4.9;
/// The space between two table columns, in points.
const COLUMN_GAP: f64 = 7.0;

impl Document {
    pub fn to_latex(&self) -> String {
        let mut latex = include_str!("../../assets/chapter-head.tex").to_owned();
        latex += &format!("\\chapter{{{}}}{}\n\n", escape_latex(&self.title), render_label("chapter"));
        latex.extend(self.blocks.iter().map(|block| render_block(block) + "\n\n"));
        // A thesis has its own bibliography. The standalone document embeds one, so that it needs no BibTeX run.
        latex +=
            "\\par\\endgroup\n\\ifx\\cdfsortend\\relax\\else\n\\begin{thebibliography}{99}\\raggedright\n";
        for reference in &self.references {
            latex += &format!("\\bibitem{{{}}} {}\n", reference.key, escape_latex(&reference.text));
        }
        latex + "\\end{thebibliography}\n\\fi\n\\cdfsortend\n"
    }
}

fn render_heading(command: &str, Heading { title, label }: &Heading) -> String {
    format!("\\{command}{{{}}}{}", escape_latex(title), render_label(label))
}

fn render_definition(Definition { term, text, citations }: &Definition) -> String {
    let mut text = escape_latex(text);
    if !citations.is_empty() {
        let keys: Vec<_> = citations.iter().map(|citation| citation.key.as_str()).collect();
        text = format!("{}~\\cite{{{}}}.", text.trim_end_matches('.'), keys.join(","));
    }
    // The term is outside the label's box, in which a long name could not wrap.
    format!("\\item[]\\hspace{{-\\labelsep}}\\textbf{{{}}}\\quad {text}\n", escape_latex(term))
}

fn render_block(block: &Block) -> String {
    match block {
        Block::Section(heading) => render_heading("section", heading),
        Block::Subsection(heading) => render_heading("subsection", heading),
        Block::Definitions(definitions) => {
            let items: String = definitions.iter().map(render_definition).collect();
            format!("\\begin{{description}}\\setlength{{\\itemsep}}{{0pt}}\n{items}\\end{{description}}")
        }
        Block::Paragraph(text, ranges) if ranges.is_empty() => escape_latex(text),
        Block::Paragraph(text, ranges) => {
            format!("{} See {}.", escape_latex(text), format_list(ranges.iter().map(render_citation)))
        }
        Block::Bullets(items) => {
            let items: String = items.iter().map(|item| format!("\\item {}\n", escape_latex(item))).collect();
            format!("\\begin{{itemize}}\n{items}\\end{{itemize}}")
        }
        Block::Warning(text) => {
            format!("\\begin{{quote}}\\textbf{{Warning.}} {}\\end{{quote}}", escape_latex(text))
        }
        Block::Figure(reference, page) => format!(
            "\\begin{{figure}}[H]\n\
             \\centering\n\
             \\includegraphics[width=\\linewidth,height=0.85\\textheight,keepaspectratio]{}\n\
             {}\n\
             \\end{{figure}}",
            format_figure_argument(&page.file_stem),
            render_caption(&page.caption, reference)
        ),
        Block::Table(reference, table) => render_table(table, reference),
    }
}

/// The argument of `\includegraphics` for the figure with this `file_stem`.
pub fn format_figure_argument(file_stem: &str) -> String {
    format!("{{\\cdfsortfigures/{file_stem}.pdf}}")
}

fn format_label(label: &str) -> String {
    format!("\\cdfsortprefix:{label}")
}

fn render_label(label: &str) -> String {
    format!("\\label{{{}}}", format_label(label))
}

fn render_citation((first, last): &(Reference, Reference)) -> String {
    let kind = first.kind;
    let [first_label, last_label] = [first, last].map(|reference| format_label(&reference.label));
    match last.number - first.number {
        0 => format!("{kind}~\\ref{{{first_label}}}"),
        1 => format!("{kind}s~\\ref{{{first_label}}} and~\\ref{{{last_label}}}"),
        _ => format!("{kind}s~\\ref{{{first_label}}} to~\\ref{{{last_label}}}"),
    }
}

/// Renders a caption and its label. The first clause of `text` is the entry in the list of figures or tables.
fn render_caption(text: &str, reference: &Reference) -> String {
    let clause_end = [". ", ": ", "; "].iter().filter_map(|separator| text.find(separator)).min();
    let first_clause = escape_latex(&text[..clause_end.unwrap_or(text.len())]);
    format!("\\caption[{{{first_clause}}}]{{{}}}{}", escape_latex(text), render_label(&reference.label))
}

/// The column specification of `table`. Text columns divide equally the width that the other columns leave.
fn render_column_spec(table: &Table) -> String {
    let estimate_width = |index: usize| {
        let cells = table.iter_cell_rows().filter_map(|cells| cells.get(index));
        let max_chars = cells.chain([&table.columns[index].header]).map(|cell| cell.chars().count()).max();
        max_chars.unwrap_or(0) as f64 * CHAR_WIDTH
    };
    let (text_indices, fixed_indices): (Vec<_>, Vec<_>) =
        (0..table.columns.len()).partition(|&index| table.columns[index].kind == ColumnKind::Text);
    let fixed_width: f64 = fixed_indices.into_iter().map(estimate_width).sum();
    let remaining_width = LINE_WIDTH - fixed_width - COLUMN_GAP * (table.columns.len() - 1) as f64;
    let max_text_width = remaining_width / text_indices.len().max(1) as f64;
    let specs = table.columns.iter().enumerate().map(|(index, column)| match column.kind {
        ColumnKind::Text => {
            let line_fraction = (max_text_width.min(estimate_width(index) * 1.15) / LINE_WIDTH).max(0.12);
            format!(">{{\\raggedright\\arraybackslash}}p{{{line_fraction:.2}\\linewidth}}")
        }
        ColumnKind::Label => "l".to_owned(),
        ColumnKind::Number => "r".to_owned(),
    });
    specs.collect()
}

fn render_cells<'a>(cells: impl Iterator<Item = &'a String>) -> String {
    cells.map(|cell| escape_latex(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n"
}

fn render_table(table: &Table, reference: &Reference) -> String {
    let column_count = table.columns.len();
    let render_row = |row: &TableRow| match row {
        TableRow::Cells(cells) => render_cells(cells.iter()),
        TableRow::Subheading(text) => {
            // A box of zero width wraps at the line's end without widening any column.
            format!(
                "\\multicolumn{{{column_count}}}{{@{{}}l@{{}}}}{{\\rlap{{\\parbox[t]{{\\linewidth}}{{\\raggedright\
                 \\rule{{0pt}}{{1.3em}}\\emph{{{}}}\\strut}}}}}} \\\\*\n",
                escape_latex(text)
            )
        }
    };
    let cell_padding = COLUMN_GAP / 2.0;
    let column_spec = render_column_spec(table);
    let caption = render_caption(&table.caption, reference);
    let header =
        format!("\\toprule\n{}\\midrule\n", render_cells(table.columns.iter().map(|column| &column.header)));
    let rows: String = table.rows.iter().map(render_row).collect();
    format!(
        "{{\\footnotesize\\setlength{{\\tabcolsep}}{{{cell_padding}pt}}\n\
         \\begin{{longtable}}{{@{{\\extracolsep{{\\fill}}}}{column_spec}@{{}}}}\n\
         {caption}\\\\\n\
         {header}\\endfirsthead\n\
         {header}\\endhead\n\
         \\bottomrule\n\
         \\endfoot\n\
         {rows}\\end{{longtable}}}}"
    )
}

/// Escapes `text` so that LaTeX prints it verbatim, and inserts break points in long words.
fn escape_latex(text: &str) -> String {
    let mut latex = String::new();
    let mut word_width = 0;
    let mut previous = ' ';
    for c in escape_control_chars(text).chars() {
        // An upper-case letter is about twice as wide as other characters.
        word_width = if c == ' ' { 0 } else { word_width + 1 + usize::from(c.is_uppercase()) };
        let is_decimal_fraction = previous == '.' && c.is_ascii_digit();
        if word_width > HARD_BREAK_WIDTH
            || (word_width > SOFT_BREAK_WIDTH && !previous.is_ascii_alphanumeric() && !is_decimal_fraction)
        {
            latex += "\\allowbreak{}";
            word_width = 0;
        }
        match c {
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => latex.extend(['\\', c]),
            '\\' => latex += "\\textbackslash{}",
            '~' => latex += "\\textasciitilde{}",
            '^' => latex += "\\textasciicircum{}",
            '`' => latex += "\\textasciigrave{}",
            '"' => latex += "\\textquotedbl{}",
            '<' => latex += "\\textless{}",
            '>' => latex += "\\textgreater{}",
            // After \\ or \item LaTeX would parse these as arguments.
            '[' | '*' if latex.is_empty() => latex.extend(['{', c, '}']),
            // Two of these in a row would form a ligature.
            '-' | ',' | '\'' if previous == c => latex.extend(['{', '}', c]),
            '\u{a0}' => latex.push('~'),
            '×' => latex += "$\\times$",
            '−' => latex += "$-$",
            'µ' => latex += "$\\mu$",
            '†' => latex += "$^\\dagger$",
            '–' => latex += "\\textendash{}",
            '…' => latex += "\\dots{}",
            '⁻' => latex += "\\textsuperscript{$-$}",
            _ if c.is_ascii() => latex.push(c),
            _ => match SUPERSCRIPT_DIGITS.iter().position(|&digit| digit == c) {
                // Extend the previous \textsuperscript, before its closing brace.
                Some(digit) if SUPERSCRIPT_DIGITS.contains(&previous) && word_width > 0 => {
                    latex.insert_str(latex.len() - 1, &digit.to_string());
                }
                Some(digit) => latex += &format!("\\textsuperscript{{{digit}}}"),
                None => latex += &format!("\\cdfsortchar{{{c}}}{{{:04X}}}", u32::from(c)),
            },
        }
        previous = c;
    }
    latex
}

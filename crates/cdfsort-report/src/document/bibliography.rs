//! The publications that a report can cite, as BibTeX entries and as plain text.

use serde::Serialize;

use crate::text::{format_list, join_optional};

/// A publication. Every field was checked against a source; one that could not be checked is omitted.
pub struct Source {
    key: &'static str,
    entry_type: &'static str,
    authors: &'static [&'static str],
    /// Braces protect capitals from BibTeX styles.
    title: &'static str,
    year: u16,
    /// The other BibTeX fields, in the order in which the plain text lists them.
    fields: &'static [(&'static str, &'static str)],
}

/// An entry in a document's list of references.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Citation {
    /// The BibTeX key. Its prefix keeps it distinct from the keys of a thesis.
    pub key: String,
    pub text: String,
}

/// Defines each source as a constant, and `SOURCES` as the list of them.
macro_rules! define_sources {
    ($($name:ident = $entry_type:literal $key:literal $year:literal $authors:tt $title:literal $fields:tt;)*) => {
        $(pub const $name: &Source = &Source {
            key: $key, entry_type: $entry_type, authors: &$authors, title: $title, year: $year, fields: &$fields,
        };)*
        const SOURCES: &[&Source] = &[$($name),*];
    };
}

define_sources! {
    BITONIC_NETWORK = "inproceedings" "batcher1968" 1968
        ["K. E. Batcher"]
        "Sorting Networks and Their Applications"
        [("booktitle", "AFIPS Spring Joint Computer Conference"), ("pages", "307--314"),
         ("doi", "10.1145/1468075.1468121")];
    ENTROPY_INPUTS = "inproceedings" "thearling1992" 1992
        ["Kurt Thearling", "Stephen Smith"]
        "An Improved Supercomputer Sorting Benchmark"
        [("booktitle", "Proceedings of the 1992 ACM/IEEE Conference on Supercomputing"), ("pages", "14--19")];
    CLASSIC_INPUTS = "article" "helman1998" 1998
        ["David R. Helman", "David A. Bader", "Joseph JáJá"]
        "A Randomized Parallel Sorting Algorithm with an Experimental Study"
        [("journal", "Journal of Parallel and Distributed Computing"), ("volume", "52"), ("number", "1"),
         ("pages", "1--23")];
    SAMPLE_SORT = "inproceedings" "sanders2004" 2004
        ["P. Sanders", "S. Winkel"]
        "Super Scalar Sample Sort"
        [("booktitle", "European Symposium on Algorithms (ESA)"), ("pages", "784--796"),
         ("doi", "10.1007/978-3-540-30140-0_69")];
    RMI = "inproceedings" "kraska2018" 2018
        ["Tim Kraska", "Alex Beutel", "Ed H. Chi", "Jeffrey Dean", "Neoklis Polyzotis"]
        "The Case for Learned Index Structures"
        [("booktitle", "Proceedings of the 2018 International Conference on Management of Data"),
         ("pages", "489--504"), ("doi", "10.1145/3183713.3196909")];
    PGM_INDEX = "article" "ferragina2020" 2020
        ["Paolo Ferragina", "Giorgio Vinciguerra"]
        "The {PGM-index}: a fully-dynamic compressed learned index with provable worst-case bounds"
        [("journal", "PVLDB"), ("volume", "13"), ("number", "8"), ("pages", "1162--1175"),
         ("doi", "10.14778/3389133.3389135")];
    RADIX_SPLINE = "inproceedings" "kipf2020" 2020
        ["Andreas Kipf", "Ryan Marcus", "Alexander van Renen", "Mihail Stoian", "Alfons Kemper", "Tim Kraska",
         "Thomas Neumann"]
        "{RadixSpline}: a single-pass learned index"
        [("booktitle", "Proceedings of the Third International Workshop on Exploiting Artificial Intelligence \
                        Techniques for Data Management"),
         ("pages", "5:1--5:5"), ("doi", "10.1145/3401071.3401659")];
    LEARNED_SORT = "inproceedings" "kristo2020" 2020
        ["Ani Kristo", "Kapil Vaidya", "Ugur Çetintemel", "Sanchit Misra", "Tim Kraska"]
        "The Case for a Learned Sorting Algorithm"
        [("booktitle", "Proceedings of the 2020 ACM SIGMOD International Conference on Management of Data"),
         ("pages", "1001--1016"), ("doi", "10.1145/3318464.3389752")];
    LEARNED_SORT_2 = "misc" "kristo2021" 2021
        ["Ani Kristo", "Kapil Vaidya", "Tim Kraska"]
        "Defeating duplicates: A re-design of the {LearnedSort} algorithm"
        [("howpublished", "arXiv:2107.03290")];
    IPS4O = "article" "axtmann2022" 2022
        ["Michael Axtmann", "Sascha Witt", "Daniel Ferizovic", "Peter Sanders"]
        "Engineering In-place (Shared-memory) Sorting Algorithms"
        [("journal", "ACM Transactions on Parallel Computing"), ("volume", "9"), ("number", "1"),
         ("doi", "10.1145/3505286")];
    VQSORT = "article" "wassenberg2022" 2022
        ["J. Wassenberg", "M. Blacher", "J. Giesen", "P. Sanders"]
        "Vectorized and performance-portable quicksort"
        [("journal", "Software: Practice and Experience"), ("volume", "52"), ("number", "12")];
    ONESWEEP = "misc" "adinets2022" 2022
        ["Andy Adinets", "Duane Merrill"]
        "Onesweep: A Faster Least Significant Digit Radix Sort for {GPUs}"
        [("howpublished", "arXiv:2206.01784")];
    CCCL = "misc" "cccl2023" 2023
        ["{CCCL Development Team}"]
        "{CCCL}: {CUDA} {C++} Core Libraries"
        [("howpublished", "https://github.com/NVIDIA/cccl")];
}

impl Source {
    fn format_key(&self) -> String {
        format!("cdfsort:{}", self.key)
    }

    pub fn to_citation(&self) -> Citation {
        let fields = self.fields.iter().map(|&(name, value)| match name {
            "volume" | "number" | "pages" => Some(format!("{name} {}", value.replace("--", "–"))),
            "doi" => None,
            _ => Some(value.to_owned()),
        });
        let doi = self.fields.iter().find(|(name, _)| *name == "doi").map(|(_, doi)| format!("doi:{doi}"));
        let details = join_optional(fields.chain([Some(self.year.to_string()), doi]), ", ");
        let text = format!("{}. {}. {details}.", format_list(self.authors), self.title);
        Citation { key: self.format_key(), text: text.replace(['{', '}'], "") }
    }

    fn to_bibtex(&self) -> String {
        // BibTeX abbreviates and sorts names by bytes, which would split a UTF-8 character.
        let authors = self.authors.join(" and ").replace('Ç', r"{\c{C}}").replace('á', r"{\'a}");
        let year = self.year.to_string();
        let common_fields = [("author", authors.as_str()), ("title", self.title), ("year", &year)];
        let lines =
            common_fields.iter().chain(self.fields).map(|(name, value)| format!("  {name} = {{{value}}},\n"));
        format!("\n@{}{{{},\n{}}}\n", self.entry_type, self.format_key(), String::from_iter(lines))
    }
}

/// The BibTeX database. It has every source, cited or not, so that one copy serves the chapters of several runs.
pub fn render_bibtex() -> String {
    SOURCES.iter().map(|source| source.to_bibtex()).collect()
}

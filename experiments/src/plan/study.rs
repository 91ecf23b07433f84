//! Study files: a title, and sections that each take a benchmark's options.

use super::expand::Plan;
use super::text;
use super::workload::Workload;
use anyhow::{Context, Result, anyhow, ensure};
use cdfsort::Backend;
use cdfsort_model::Device;
use serde::Deserialize;
use std::fs;
use std::path::{Path, PathBuf};
use toml::Spanned;

/// The studies embedded in the binary, by name.
const BUILT_IN_STUDIES: [(&str, &str); 2] =
    [("quick", include_str!("../../studies/quick.toml")), ("full", include_str!("../../studies/full.toml"))];

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct StudyContents {
    #[serde(default)]
    title: String,
    #[serde(default, deserialize_with = "text::deserialize_one")]
    backend: Option<Backend>,
    section: Vec<Spanned<Workload>>,
}

/// A parsed study file.
#[derive(Debug)]
pub struct Study {
    path: PathBuf,
    /// The file's text.
    pub text: String,
    contents: StudyContents,
}

impl Study {
    /// The study in the file at `path`, or the built-in study of that name.
    pub fn read_file(path: &Path) -> Result<Self> {
        let text = match BUILT_IN_STUDIES.iter().find(|(name, _)| path.as_os_str() == *name) {
            Some((_, text)) => (*text).to_owned(),
            None => fs::read_to_string(path).with_context(|| {
                format!("cannot read {} (the built-in studies are quick and full)", path.display())
            })?,
        };
        let contents = toml::from_str(&text)
            .map_err(|error| anyhow!("{}: {}", path.display(), error.to_string().trim_end()))?;
        Ok(Self { path: path.to_owned(), text, contents })
    }

    /// The report's title.
    pub fn get_title(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().display();
        if self.contents.title.is_empty() { stem.to_string() } else { self.contents.title.clone() }
    }

    /// The back end that the file requests.
    pub fn get_backend(&self) -> Backend {
        self.contents.backend.unwrap_or_default()
    }

    /// Adds the sections that apply on `device` to `plan`. An error names the section's line.
    pub fn add_to_plan(&self, plan: &mut Plan, device: Device) -> Result<()> {
        let other_backend = if device == Device::Gpu { Backend::Cpu } else { Backend::Gpu };
        let study_directory = self.path.parent().unwrap_or(Path::new(""));
        let sections =
            self.contents.section.iter().filter(|section| section.get_ref().only != Some(other_backend));
        for (section_number, section) in (1..).zip(sections) {
            let line_number = 1 + self.text[..section.span().start].matches('\n').count();
            let source_location = format!("{}: the section at line {line_number}", self.path.display());
            let mut workload =
                Workload { source: Some(source_location.clone()), ..section.get_ref().clone() };
            if workload.title.is_empty() {
                workload.title = format!("Section {section_number}");
            }
            let paths = workload.input.iter_mut().chain(&mut workload.plugin);
            paths.for_each(|path| *path = study_directory.join(&path));
            plan.add_workload(&workload).context(source_location)?;
        }
        ensure!(
            plan.iter_cases().next().is_some(),
            "{} has no section for the {device}",
            self.path.display()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_studies_expand_on_both_back_ends() {
        for ((name, _), device) in itertools::iproduct!(BUILT_IN_STUDIES, [Device::Cpu, Device::Gpu]) {
            let mut plan = Plan::new(device);
            Study::read_file(Path::new(name)).unwrap().add_to_plan(&mut plan, device).unwrap();
            assert!(plan.iter_cases().any(|case| case.model_quality), "{name} on the {device}");
            assert!(plan.iter_cases().all(|case| !case.entries.is_empty()), "{name} on the {device}");
        }
    }
}

//! The models that a program passes to [`crate::run_cli`].
//!
//! They are global, because clap and serde parse a model's name through `FromStr`, which has no context.

use crate::identity::{hash_file, validate_name};
use anyhow::{Context, Result, ensure};
use cdfsort_model::{Model, Variant};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

static CUSTOM_MODELS: Mutex<Vec<Model>> = Mutex::new(Vec::new());

/// Replaces the custom models with `models`. Rows identify a model by name, so each name must be new.
pub fn register_models(models: Vec<Model>) -> Result<()> {
    let mut names: HashSet<String> =
        Variant::all().map(|variant| variant.name).chain(["all"]).map(Into::into).collect();
    for name in models.iter().map(Model::name) {
        validate_name(&name).context("invalid custom model")?;
        ensure!(
            names.insert(name.clone()),
            "the model name `{name}` is in use; return another from `Fitter::name`"
        );
    }
    *CUSTOM_MODELS.lock().unwrap_or_else(PoisonError::into_inner) = models;
    Ok(())
}

/// The registered models.
pub fn get_custom_models() -> Vec<Model> {
    CUSTOM_MODELS.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// The built-in variants, followed by the registered models.
pub fn get_all_models() -> Vec<Model> {
    [Model::variants(), get_custom_models()].concat()
}

/// The manifest's entry for the registered models, if there are any. The runner's commit does not cover their code,
/// so the executable's hash keeps a study from resuming with an edited model.
pub fn describe_custom_models() -> Result<Option<(String, String)>> {
    let names: Vec<_> = get_custom_models().iter().map(Model::name).collect();
    if names.is_empty() {
        return Ok(None);
    }
    let hash =
        std::env::current_exe().and_then(|path| hash_file(&path)).context("cannot read this executable")?;
    Ok(Some(("custom models".into(), format!("{} (executable hash {hash:016x})", names.join(", ")))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use cdfsort_model::{Fit, Fitter, Training};

    #[derive(Debug)]
    struct NamedFitter(&'static str);

    impl Fitter for NamedFitter {
        fn name(&self) -> String {
            self.0.into()
        }

        fn fit(&self, _: &Training) -> Fit {
            unreachable!("registration fits nothing")
        }
    }

    #[test]
    fn invalid_and_duplicate_names_are_rejected() {
        let cases: [(&[&str], &str); 5] = [
            (&["tree"], "in use"),
            (&["all"], "in use"),
            (&["own", "own"], "in use"),
            (&[""], "ASCII letter"),
            (&["a,b"], "ASCII letter"),
        ];
        for (names, expected_text) in cases {
            let models = names.iter().map(|name| Model::new(NamedFitter(name))).collect();
            let message = format!("{:#}", register_models(models).unwrap_err());
            assert!(message.contains(expected_text), "{names:?}: {message}");
        }
    }
}

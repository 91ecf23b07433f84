//! Builds a plugin from the user's copy of a header-only C++ sort: one small library for each key type and order.

use super::{Plugin, SortKind};
use crate::contenders::library_cache::build_cached_library;
use anyhow::{Context, Result, anyhow, bail, ensure};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command, sync::OnceLock};
use xxhash_rust::xxh3::Xxh3;

const SHARED_HEADERS: [(&str, &str); 2] = [
    ("cdfsort_plugin.h", include_str!("../../../plugins/cdfsort_plugin.h")),
    ("adapter.hpp", include_str!("../../../plugins/adapter.hpp")),
];

/// As in both libraries' own release builds.
const OPTIMIZATION_FLAGS: [&str; 3] = ["-O3", "-march=native", "-DNDEBUG"];
/// IPS4o is parallel only if `_REENTRANT` is defined.
const BUILD_FLAGS: [&str; 5] = ["-std=gnu++20", "-pthread", "-D_REENTRANT", "-fPIC", "-fvisibility=hidden"];

/// The contender `ips4o`.
pub static IPS4O: Adapter = Adapter::new(Recipe {
    name: "ips4o",
    source: include_str!("../../../plugins/ips4o.cpp"),
    header_name: "ips4o.hpp",
    directory_variable: "CDFSORT_IPS4O_DIR",
    remedy: "install libips4o-dev, or set CDFSORT_IPS4O_DIR to a checkout of https://github.com/ips4o/ips4o, \
             which needs TBB (libtbb-dev)",
    flags: &[],
});

/// The contender `learned-sort`.
pub static LEARNED_SORT: Adapter = Adapter::new(Recipe {
    name: "learned-sort",
    source: include_str!("../../../plugins/learned_sort.cpp"),
    header_name: "learned_sort.h",
    directory_variable: "CDFSORT_LEARNED_SORT_DIR",
    remedy: "set CDFSORT_LEARNED_SORT_DIR to a checkout of https://github.com/anikristo/LearnedSort",
    flags: &["-fno-strict-overflow"],
});

/// How to find and compile one library.
struct Recipe {
    name: &'static str,
    source: &'static str,
    header_name: &'static str,
    /// The environment variable that names the user's copy. If it is unset, the compiler searches its own path.
    directory_variable: &'static str,
    remedy: &'static str,
    /// Further flags of the library's own release build.
    flags: &'static [&'static str],
}

/// A library's adapter, with the plugins that have been built from it. An error is the reason to skip the contender.
pub struct Adapter {
    recipe: Recipe,
    installation: OnceLock<Result<Installation, String>>,
    plugins: [OnceLock<Result<&'static Plugin, String>>; SortKind::COUNT],
}

impl Adapter {
    const fn new(recipe: Recipe) -> Self {
        Self { recipe, installation: OnceLock::new(), plugins: [const { OnceLock::new() }; SortKind::COUNT] }
    }

    /// The plugin for `kind`. The first call builds it, unless it is cached.
    pub fn get_plugin(&self, kind: SortKind) -> Result<&'static Plugin, String> {
        let load_plugin = || {
            let installation = self.get_installation()?;
            let path = installation.build_library(&self.recipe, kind);
            path.and_then(|path| Plugin::load(&path)).map_err(|error| format!("{error:#}"))
        };
        self.plugins[kind.get_index()].get_or_init(load_plugin).clone()
    }

    /// The copy of the library and its compiler, for the manifest.
    pub fn get_version(&self) -> Option<String> {
        Some(self.get_installation().ok()?.version.clone())
    }

    fn get_installation(&self) -> Result<&Installation, String> {
        let find = || Installation::find(&self.recipe).map_err(|error| format!("{error:#}"));
        self.installation.get_or_init(find).as_ref().map_err(String::clone)
    }
}

/// A copy of a library that the compiler has preprocessed.
struct Installation {
    compiler: Compiler,
    /// Covers every header, the flags, and the macros that name the compiler's version and the instruction set.
    source_hash: u64,
    needs_tbb: bool,
    version: String,
}

impl Installation {
    fn find(recipe: &Recipe) -> Result<Self> {
        let compiler = Compiler::new(recipe)?;
        let preprocessed = compiler.compile_adapter(recipe, tempfile::tempdir()?.path(), &["-E", "-dD"])?;
        // Line markers name the temporary directory, so they are not hashed.
        let (line_markers, code): (Vec<_>, Vec<_>) =
            preprocessed.lines().partition(|line| line.starts_with("# "));
        let mut hasher = Xxh3::new();
        let flags = compiler.flags.iter().map(String::as_str);
        code.into_iter().chain(flags).for_each(|text| hasher.update(text.as_bytes()));
        let source_hash = hasher.digest();

        let included_paths = || line_markers.iter().filter_map(|line| line.split('"').nth(1)).map(Path::new);
        let header_path = included_paths().find(|path| path.ends_with(recipe.header_name));
        let header_path = header_path.unwrap_or(Path::new(recipe.header_name));
        let commit =
            find_commit(header_path).map(|commit| format!(" at commit {commit}")).unwrap_or_default();
        let compiler_version = read_first_line(Command::new(&compiler.program).arg("--version"));
        let version = format!(
            "{}{commit} (source hash {source_hash:016x}, {}, {})",
            header_path.display(),
            compiler_version.unwrap_or_default(),
            compiler.flags.join(" ")
        );
        let needs_tbb = included_paths().any(|path| path.ends_with("tbb/concurrent_queue.h"));
        Ok(Self { compiler, source_hash, needs_tbb, version })
    }

    fn build_library(&self, recipe: &Recipe, kind: SortKind) -> Result<PathBuf> {
        let cpp_type = kind.get_cpp_type().with_context(|| kind.describe_missing_key_type())?;
        let (name, key_type, order) = (recipe.name, kind.get_key_type_bit(), kind.get_order_bit());
        let defines = [
            format!("-DADAPTER_NAME=\"{name}\""),
            format!("-DADAPTER_KEY={cpp_type}"),
            format!("-DADAPTER_KEY_TYPE={key_type}"),
            format!("-DADAPTER_ORDER={order}"),
        ];
        let file_name = format!("{name}-{cpp_type}-{order}-{:016x}.so", self.source_hash);
        build_cached_library(&file_name, |build_directory, output_path| {
            eprintln!("Compiling {name} for {cpp_type} keys.");
            let mut arguments = Vec::from_iter(defines.iter().map(String::as_str));
            arguments.extend([
                "-shared",
                "-o",
                output_path.to_str().context("the cache's path is not UTF-8")?,
            ]);
            arguments.extend(self.needs_tbb.then_some("-ltbb"));
            if cfg!(target_os = "linux") {
                // IPS4o has 128-bit atomics. With `-z defs`, a missing symbol fails here and not in a sort.
                arguments.extend(["-latomic", "-Wl,-z,defs"]);
            }
            self.compiler.compile_adapter(recipe, build_directory, &arguments).map(drop)
        })
    }
}

/// The C++ compiler in `CXX`, with the flags of a recipe and those in `CXXFLAGS`.
struct Compiler {
    program: PathBuf,
    /// The flags that affect speed.
    flags: Vec<String>,
    include_directory: Option<PathBuf>,
}

impl Compiler {
    fn new(recipe: &Recipe) -> Result<Self> {
        let get_variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let find_include_directory = |root: PathBuf| {
            let root = std::path::absolute(root)?;
            let mut candidates = [root.join("include"), root.clone()].into_iter();
            candidates.find(|directory| directory.join(recipe.header_name).is_file()).ok_or_else(|| {
                let Recipe { directory_variable, header_name, .. } = recipe;
                anyhow!("{directory_variable} is {}, which has no include/{header_name}", root.display())
            })
        };
        let user_flags = shlex::split(&get_variable("CXXFLAGS").unwrap_or_default().to_string_lossy())
            .context("CXXFLAGS has an unclosed quote")?;
        let flags = OPTIMIZATION_FLAGS.iter().chain(recipe.flags).map(|&flag| flag.into());
        let root = get_variable(recipe.directory_variable).map(PathBuf::from);
        Ok(Self {
            program: get_variable("CXX").unwrap_or("c++".into()).into(),
            flags: flags.chain(user_flags).collect(),
            include_directory: root.map(find_include_directory).transpose()?,
        })
    }

    /// Writes the adapter's sources to `directory` and compiles them. Returns the compiler's standard output.
    fn compile_adapter(&self, recipe: &Recipe, directory: &Path, arguments: &[&str]) -> Result<String> {
        const SOURCE_NAME: &str = "adapter.cpp";
        for (name, text) in SHARED_HEADERS.into_iter().chain([(SOURCE_NAME, recipe.source)]) {
            fs::write(directory.join(name), text)?;
        }
        let program = self.program.display();
        let output = Command::new(&self.program)
            .env("LC_ALL", "C")
            .args(BUILD_FLAGS)
            .args(self.include_directory.iter().flat_map(|directory| [Path::new("-I"), directory]))
            .args(&self.flags)
            .arg(directory.join(SOURCE_NAME))
            .args(arguments)
            .output()
            .map_err(|cause| {
                anyhow!("cannot run {program}: {cause}; install a C++20 compiler, or set CXX")
            })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let diagnostics = String::from_utf8_lossy(&output.stderr);
        let cause = find_first_error(&diagnostics);
        let Recipe { header_name, remedy, .. } = recipe;
        ensure!(!cause.contains(header_name), "{header_name} was not found; {remedy}");
        bail!("{program} failed with `{cause}`; {remedy}")
    }
}

/// The first error message in a compiler's `diagnostics` without its location, or else the last line.
fn find_first_error(diagnostics: &str) -> &str {
    let mut lines = diagnostics.lines().filter(|line| !line.contains("ld returned"));
    let error = lines.clone().find_map(|line| Some(line.split_once("error: ")?.1));
    error.or(lines.next_back()).unwrap_or_default()
}

/// The commit of the git checkout that tracks `path`, if there is one.
fn find_commit(path: &Path) -> Option<String> {
    let (directory, file_name) = (path.parent()?, path.file_name()?.to_str()?);
    let run_git =
        |arguments: &[&str]| read_first_line(Command::new("git").current_dir(directory).args(arguments));
    run_git(&["ls-files", "--error-unmatch", file_name])?;
    run_git(&["describe", "--always", "--exclude=*", "--dirty=-modified", "--abbrev=12"])
}

/// The first line of the standard output of `command`, if it succeeds.
fn read_first_line(command: &mut Command) -> Option<String> {
    let output = command.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
}

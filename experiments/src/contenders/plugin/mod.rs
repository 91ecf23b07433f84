//! Loads and calls a CPU sort that implements plugins/cdfsort_plugin.h.

mod abi;
pub mod adapter;
pub mod manifest;

pub use abi::SortKind;

use super::{NAN_REASON, cpu};
use crate::identity::{hash_file, validate_name};
use crate::measure::job::Job;
use crate::measure::verify::ZeroOrder;
use abi::{ABI_VERSION, GetDescriptor, SortFunction};
use anyhow::{Context, Result, ensure};
use cdfsort_model::Payload;
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::hash::{Hash, Hasher};
use std::{mem::ManuallyDrop, path::Path};

/// A sort in a shared library. Two are equal if their files have the same contents.
#[derive(Debug)]
pub struct Plugin {
    /// The contender's name.
    pub name: String,
    version: Option<String>,
    file_hash: u64,
    key_types: u32,
    orders: u32,
    max_thread_count: Option<usize>,
    has_total_order: bool,
    sort: SortFunction,
}

impl Plugin {
    /// Loads the library at `path`, for the rest of the process.
    pub fn load(path: &Path) -> Result<&'static Self> {
        let plugin = Self::read_descriptor(path)
            .with_context(|| format!("cannot load the plugin {}", path.display()))?;
        Ok(Box::leak(Box::new(plugin)))
    }

    fn read_descriptor(path: &Path) -> Result<Self> {
        // The loader would search the system's directories for a bare file name.
        let path = std::path::absolute(path)?;
        let file_hash = hash_file(&path)?;
        // SAFETY: the user chose this library as a plugin, which vouches for its initialisers. It is never
        // unloaded, so its function pointers stay valid.
        let library = ManuallyDrop::new(unsafe { Library::new(path) }?);
        // SAFETY: the header gives the symbol this type.
        let get_descriptor = unsafe { library.get::<GetDescriptor>(b"cdfsort_get_plugin") }
            .ok()
            .context("it does not export `cdfsort_get_plugin`; see cdfsort_plugin.h")?;
        // SAFETY: the header gives the function no precondition.
        let descriptor = unsafe { get_descriptor() };
        ensure!(!descriptor.is_null(), "`cdfsort_get_plugin` returned NULL");
        // SAFETY: the descriptor of every ABI version starts with this field.
        let abi_version = unsafe { descriptor.cast::<u32>().read() };
        ensure!(abi_version == ABI_VERSION, "its `abi_version` is {abi_version}, not {ABI_VERSION}");
        // SAFETY: this ABI version has the layout of `Descriptor`, and the header requires it to stay valid.
        let descriptor = unsafe { &*descriptor };
        let read_string = |text: *const c_char| {
            // SAFETY: the header requires each string to be NULL or a valid C string.
            (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
        };
        let name = read_string(descriptor.name).context("its `name` is NULL")?;
        validate_name(&name)?;
        Ok(Self {
            name,
            version: read_string(descriptor.version),
            file_hash,
            key_types: descriptor.key_types,
            orders: descriptor.orders,
            max_thread_count: Some(descriptor.max_thread_count as usize).filter(|&count| count > 0),
            has_total_order: descriptor.has_total_order != 0,
            sort: descriptor.sort.context("its `sort` is NULL")?,
        })
    }

    /// The declared version and the file's hash, for the manifest.
    pub fn format_version(&self) -> String {
        let version = self.version.as_deref().unwrap_or("unversioned");
        format!("{version} (file hash {:016x})", self.file_hash)
    }

    /// What a reader of its times must know, for the report.
    pub fn format_timing_note(&self) -> String {
        let thread_limit = match self.max_thread_count {
            None => String::new(),
            Some(1) => " It runs on one thread.".into(),
            Some(count) => format!(" It runs on at most {count} threads."),
        };
        format!("The time of {} includes any scratch allocation in its call.{thread_limit}", self.name)
    }

    /// The reason why it cannot sort `job`, if there is one.
    pub fn get_unsupported_reason(&self, job: &Job) -> Option<String> {
        let kind = SortKind::new(job.shape, job.order);
        if self.key_types & kind.get_key_type_bit() == 0 {
            Some(kind.describe_missing_key_type())
        } else if self.orders & kind.get_order_bit() == 0 {
            Some(kind.describe_missing_order())
        } else {
            (job.summary.has_nan && self.get_zero_order(job) == ZeroOrder::Tied).then(|| NAN_REASON.into())
        }
    }

    /// How it orders -0 and +0 in `job`. Packed records hold encoded keys, which keep them distinct.
    pub fn get_zero_order(&self, job: &Job) -> ZeroOrder {
        let compares_floats = !self.has_total_order && job.shape.payload == Payload::None;
        if compares_floats { ZeroOrder::Tied } else { ZeroOrder::Signed }
    }

    /// Sorts the working copy of `job`, which it supports, on up to as many threads as the current pool has.
    pub fn sort_job(
        &self,
        job: &Job,
        keys: &mut [u8],
        values: &mut [u8],
        record_buffer: &mut cpu::RecordBuffer,
    ) -> Result<()> {
        let kind = SortKind::new(job.shape, job.order);
        let thread_count = rayon::current_num_threads().min(self.max_thread_count.unwrap_or(usize::MAX));
        let sort_array = |array: &mut [u8]| {
            let (key_type, order) = (kind.get_key_type_bit(), kind.get_order_bit());
            // SAFETY: `array` is the `HostBuffers` keys or the packed records of `job`. Either is aligned for
            // `key_type` and holds `job.shape.len` elements of it. Cases run one at a time, so no calls overlap.
            unsafe {
                (self.sort)(array.as_mut_ptr().cast(), job.shape.len, key_type, order, thread_count as u32)
            }
        };
        let status = match job.shape.payload {
            Payload::None => sort_array(keys),
            _ => cpu::sort_as_records(job, keys, values, record_buffer, thread_count == 1, sort_array),
        };
        ensure!(status == 0, "the plugin's `sort` returned the error code {status}");
        Ok(())
    }
}

impl PartialEq for Plugin {
    fn eq(&self, other: &Self) -> bool {
        self.file_hash == other.file_hash
    }
}

impl Eq for Plugin {}

impl Hash for Plugin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.file_hash.hash(state);
    }
}

//! Bindings to NVRTC. cudarc's bindings can only load it from the loader's path, and a wheel or a
//! toolkit often keeps it elsewhere, so the few functions in use are bound here.

use libloading::Library;
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::Path,
    ptr,
};

type ProgramHandle = *mut c_void;
type StringArray = *const *const c_char;
type GetSize = unsafe extern "C" fn(ProgramHandle, *mut usize) -> c_int;
type CopyOutput = unsafe extern "C" fn(ProgramHandle, *mut u8) -> c_int;

/// One loaded NVRTC library.
pub(crate) struct Nvrtc {
    pub(super) major: i32,
    pub(super) minor: i32,
    pub(super) supported_archs: Vec<c_int>,
    create: unsafe extern "C" fn(
        *mut ProgramHandle,
        *const c_char,
        *const c_char,
        c_int,
        StringArray,
        StringArray,
    ) -> c_int,
    compile: unsafe extern "C" fn(ProgramHandle, c_int, StringArray) -> c_int,
    destroy: unsafe extern "C" fn(*mut ProgramHandle) -> c_int,
    error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    log: (GetSize, CopyOutput),
    cubin: (GetSize, CopyOutput),
    /// Keeps the functions above, and the builtins that they open by name, loaded.
    _libraries: Vec<Library>,
}

impl Nvrtc {
    pub(super) fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: NVRTC's initialisers have no preconditions; each type below is the function's in
        // nvrtc.h; and `supported_archs` has the length that the library asked for.
        unsafe {
            let library = Library::new(path)?;
            let (mut major, mut minor, mut arch_count) = (0, 0, 0);
            library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
                &mut major, &mut minor,
            );
            type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut arch_count);
            let mut supported_archs = vec![0; arch_count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(supported_archs.as_mut_ptr());
            // NVRTC opens its builtins by name, which only works off the loader's path if they are loaded.
            let builtins = Library::new(path.with_file_name(get_builtins_name(major, minor)));
            Ok(Self {
                major,
                minor,
                supported_archs,
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                error_string: *library.get("nvrtcGetErrorString")?,
                log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
                cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
                _libraries: builtins.into_iter().chain([library]).collect(),
            })
        }
    }

    /// Whether it has the option `--split-compile`.
    pub fn can_split_compile(&self) -> bool {
        (self.major, self.minor) >= (12, 4)
    }

    /// The cubin of `text`, or the compiler's messages.
    pub fn compile(
        &self,
        file: &str,
        text: &str,
        headers: &[(&str, &str)],
        options: &[String],
    ) -> Result<Vec<u8>, String> {
        let source = CStringArray::new([text, file])?;
        let header_names = CStringArray::new(headers.iter().map(|header| header.0))?;
        let header_texts = CStringArray::new(headers.iter().map(|header| header.1))?;
        let options = CStringArray::new(options.iter().map(String::as_str))?;
        let mut program = ptr::null_mut();
        // SAFETY: every string ends in a NUL and outlives the calls, each count is its array's length,
        // and `program` is used only between its creation and its destruction.
        unsafe {
            self.check_status((self.create)(
                &mut program,
                source.pointers[0],
                source.pointers[1],
                headers.len() as c_int,
                header_texts.pointers.as_ptr(),
                header_names.pointers.as_ptr(),
            ))?;
            let status = (self.compile)(program, options.pointers.len() as c_int, options.pointers.as_ptr());
            let result = match self.check_status(status) {
                Ok(()) => self.read_output(program, self.cubin),
                Err(cause) => {
                    let log = self.read_output(program, self.log).unwrap_or_default();
                    Err(format!("{cause}\n{}", String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])))
                }
            };
            (self.destroy)(&mut program);
            result
        }
    }

    /// # Safety
    /// `program` is a live program of this library.
    unsafe fn read_output(
        &self,
        program: ProgramHandle,
        (get_size, copy): (GetSize, CopyOutput),
    ) -> Result<Vec<u8>, String> {
        let mut size = 0;
        // SAFETY: the caller guarantees that `program` is live, and the buffer has the size that the library asked for.
        unsafe {
            self.check_status(get_size(program, &mut size))?;
            let mut bytes = vec![0; size];
            self.check_status(copy(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }

    fn check_status(&self, status: c_int) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: NVRTC returns a static string for every status, known or not.
        Err(unsafe { CStr::from_ptr((self.error_string)(status)) }.to_string_lossy().into_owned())
    }
}

fn get_builtins_name(major: i32, minor: i32) -> String {
    if cfg!(windows) {
        format!("nvrtc-builtins64_{major}{minor}.dll")
    } else {
        format!("libnvrtc-builtins.so.{major}.{minor}")
    }
}

/// A C array of C strings.
struct CStringArray {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStringArray {
    fn new<'a>(strings: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let owned: Vec<_> =
            strings.into_iter().map(CString::new).collect::<Result<_, _>>().map_err(|e| e.to_string())?;
        Ok(Self { pointers: owned.iter().map(|string| string.as_ptr()).collect(), _owned: owned })
    }
}

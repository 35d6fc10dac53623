//! The C declarations of RFC 2744 that are needed, and MIT's `gss_acquire_cred_from`.

#![expect(unsafe_code, reason = "loads a C library")]

use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

use super::{Cause, Error};

const LIBRARY: &str = "libgssapi_krb5.so.2";

/// A name, a credential or a context. Null stands for none.
pub type Handle = *mut c_void;

#[repr(C)]
pub struct Buffer {
    pub length: usize,
    pub value: *const u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Oid {
    pub length: u32,
    pub elements: *const u8,
}

#[repr(C)]
pub struct OidSet {
    pub count: usize,
    pub elements: *const Oid,
}

#[repr(C)]
pub struct KeyValue {
    pub key: *const c_char,
    pub value: *const c_char,
}

#[repr(C)]
pub struct KeyValueSet {
    pub count: u32,
    pub elements: *const KeyValue,
}

/// Each function takes the place for a minor status first, and returns the major one.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        pub struct Api {
            $(pub $name: unsafe extern "C" fn(minor: *mut u32, $($argument: $type),*) -> u32,)*
            _library: libloading::Library,
        }

        fn load() -> Result<Api, libloading::Error> {
            // SAFETY: the library's initialisers only set up its own state.
            let library = unsafe { libloading::Library::new(LIBRARY) }?;
            Ok(Api {
                // SAFETY: the type is the function's C declaration, and the library stays loaded beside the pointer.
                $($name: *unsafe { library.get(stringify!($name)) }?,)*
                _library: library,
            })
        }
    };
}

functions! {
    gss_import_name(text: *const Buffer, kind: *const Oid, name: *mut Handle);
    gss_canonicalize_name(name: Handle, mechanism: *const Oid, canonical: *mut Handle);
    gss_display_name(name: Handle, text: *mut Buffer, kind: *mut *const Oid);
    gss_release_name(name: *mut Handle);
    gss_acquire_cred_from(
        name: Handle, lifetime: u32, mechanisms: *const OidSet, usage: c_int, store: *const KeyValueSet,
        credential: *mut Handle, actual_mechanisms: *mut *mut OidSet, actual_lifetime: *mut u32
    );
    gss_release_cred(credential: *mut Handle);
    gss_init_sec_context(
        credential: Handle, context: *mut Handle, server: Handle, mechanism: *const Oid, flags: u32, lifetime: u32,
        bindings: *const c_void, input: *const Buffer, actual_mechanism: *mut *const Oid, output: *mut Buffer,
        actual_flags: *mut u32, actual_lifetime: *mut u32
    );
    gss_accept_sec_context(
        context: *mut Handle, credential: Handle, input: *const Buffer, bindings: *const c_void, client: *mut Handle,
        mechanism: *mut *const Oid, output: *mut Buffer, flags: *mut u32, lifetime: *mut u32, delegated: *mut Handle
    );
    gss_delete_sec_context(context: *mut Handle, output: *mut Buffer);
    gss_wrap(context: Handle, encrypt: c_int, quality: u32, input: *const Buffer, encrypted: *mut c_int, output: *mut Buffer);
    gss_unwrap(context: Handle, input: *const Buffer, output: *mut Buffer, encrypted: *mut c_int, quality: *mut u32);
    gss_display_status(status: u32, kind: c_int, mechanism: *const Oid, more: *mut u32, text: *mut Buffer);
    gss_release_buffer(buffer: *mut Buffer);
}

pub fn api() -> Result<&'static Api, Error> {
    static API: LazyLock<Result<Api, Error>> =
        LazyLock::new(|| load().map_err(|error| Error::new(Cause::NoLibrary, format!("{LIBRARY}: {error}"))));
    API.as_ref().map_err(Error::clone)
}

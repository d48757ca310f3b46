//! The limits on captured response bodies.

use medic_core::evidence::body;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

/// The most of an error body that is read.
#[napi]
pub const MAX_BODY_BYTES: u32 = body::MAX_BODY_BYTES;

/// How much of the end of a stream is kept.
#[napi]
pub const STREAM_TAIL_BYTES: u32 = body::STREAM_TAIL_BYTES;

/// How long an error body may keep arriving.
#[napi]
pub const MAX_ERROR_BODY_MS: u32 = body::MAX_ERROR_BODY_MS;

/// Whether a body is over the limit once decompressed.
#[napi(catch_unwind)]
pub fn is_oversized(bytes: Buffer, content_encoding: String) -> bool {
    body::is_oversized(&bytes, &content_encoding)
}

//! Turns the captured bytes of a response into bounded text.

use std::io::Read;

/// The most of an error body that is read, both before and after decompression.
pub const MAX_BODY_BYTES: u32 = 1 << 20;
/// How much of the end of a stream is kept, to find an error event in.
pub const STREAM_TAIL_BYTES: u32 = 64 << 10;
/// How long an error body may keep arriving.
pub const MAX_ERROR_BODY_MS: u32 = 10_000;
/// As in undici, which refuses a longer `content-encoding` list.
const MAX_ENCODINGS: usize = 5;
const BROTLI_BUFFER_BYTES: usize = 4096;

fn decoder<'a>(coding: &str, input: Box<dyn Read + 'a>) -> Box<dyn Read + 'a> {
    match coding.trim().to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(input)),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(input)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(input, BROTLI_BUFFER_BYTES)),
        "zstd" => zstd::Decoder::new(input)
            .map_or_else(|_| Box::new(std::io::empty()) as Box<dyn Read>, |zstd| Box::new(zstd)),
        _ => input,
    }
}

/// Decompresses up to one byte more than the limit, so that the caller can tell that the body is too long.
fn inflate(bytes: &[u8], content_encoding: &str) -> Vec<u8> {
    let limit = u64::from(MAX_BODY_BYTES) + 1;
    let codings = content_encoding.rsplit(',').take(MAX_ENCODINGS);
    let reader =
        codings.fold(Box::new(bytes) as Box<dyn Read>, |input, coding| Box::new(decoder(coding, input).take(limit)));
    let mut plain = Vec::new();
    // A body that was cut short fails here, and what came before the cut is still evidence.
    let _ = reader.take(limit).read_to_end(&mut plain);
    plain
}

/// Whether a body has passed [`MAX_BODY_BYTES`], as sent or once decompressed.
pub fn is_oversized(bytes: &[u8], content_encoding: &str) -> bool {
    bytes.len().max(inflate(bytes, content_encoding).len()) > MAX_BODY_BYTES as usize
}

/// The body as text, cut at [`MAX_BODY_BYTES`].
pub fn decode(bytes: &[u8], content_encoding: &str) -> String {
    let mut plain = inflate(bytes, content_encoding);
    plain.truncate(MAX_BODY_BYTES as usize);
    String::from_utf8_lossy(&plain).into_owned()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn undoes_stacked_encodings_in_any_letter_case() {
        let twice = zstd::encode_all(&*gzip("余额不足".as_bytes()), 1).unwrap();
        assert_eq!(decode(&twice, "GZIP, zstd"), "余额不足");
        assert_eq!(decode(b"plain", ""), "plain");
    }

    #[test]
    fn keeps_what_came_before_a_cut() {
        let whole = gzip(b"rate limit reached");
        assert_eq!(decode(&whole[..whole.len() - 6], "gzip"), "rate limit reached");
    }

    #[test]
    fn stops_a_compression_bomb_at_the_limit() {
        let bomb = zstd::encode_all(std::io::repeat(b'a').take(64 << 20), 1).unwrap();
        assert!(is_oversized(&bomb, "zstd"));
        assert_eq!(decode(&bomb, "zstd").len(), MAX_BODY_BYTES as usize);
        assert!(!is_oversized(&gzip(b"small"), "gzip"));
    }
}

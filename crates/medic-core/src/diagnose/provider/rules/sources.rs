//! The sources that rules in several files cite.

pub(super) const HTTP: &str = "developer.mozilla.org/en-US/docs/Web/HTTP/Reference/Status";
/// See its section "Error Reference".
pub(super) const KIMI_ERRORS: &str = "kimi.com/code/docs";
pub(super) const LOBEHUB_PATTERNS: &str = "lobehub/lobehub:packages/model-runtime/src/errors/patterns.ts";
pub(super) const QIANFAN_CODES: &str = "cloud.baidu.com/doc/qianfan-api/s/Om9b4yj3w";
pub(super) const TENCENT_CODES: &str = "cloud.tencent.com/document/product/1823/131595";
pub(super) const NGINX_PAGES: &str = "nginx/nginx:src/http/ngx_http_special_response.c";

//! Servers that people run themselves, where a 500 is often permanent.

use super::Rule;
use super::Test::{Lacks, Says, Status};
use crate::cause::{Cause, Retry};
use crate::provider::advice;

const OUT_OF_MEMORY: &str = "out of memory|out of device memory|out of host memory|oom|more system memory|\
    not enough memory|insufficient memory|insufficient system resources|cuda malloc failed|failed to allocate|\
    unable to allocate|cannot allocate memory|bad alloc|memory layout cannot be allocated|more gpu memory|\
    显存不足|内存不足|显存溢出";
const GPU_FAULT: &str = "device lost|cuda error|cudaerror|rocm error|hip error|cublas status|illegal memory access|\
    device side assert|gpu hang|nccl error|ecc error|fallen off the bus|command buffer .. failed|vk queue|vk device";
const LOADING: &str = "loading model|model is loading|currently loading|still loading|being loaded|model .. is loading|\
    model not ready|model is not ready|warming up|cold start*|is starting|starting up|is initializing|scaled to zero|\
    scaling up|模型 .. 加载中|正在加载|正在启动";

pub(super) const RULES: &[Rule] = &[
    Rule::new(
        Cause::RouterReload,
        &[Says("proxy error could not establish|proxy error failed to|proxy error connection|proxy error unknown")],
        "case:llamacpp-router-500-no-connection",
    ),
    Rule::new(Cause::OutOfMemory, &[Says(OUT_OF_MEMORY)], "case:ollama-500-cuda-out-of-memory"),
    Rule::new(Cause::GpuFault, &[Says(GPU_FAULT)], "case:llamacpp-500-device-lost"),
    Rule::new(Cause::GpuFault, &[Says("decode failed|compute error"), Lacks("json|utf|base64|image|token")], "case:llamacpp-sse-device-lost")
        .or(Cause::OutOfMemory),
    Rule::new(
        Cause::ServerError,
        &[Says("engine core encountered|engine dead|engine is dead|engine loop has died|engine loop is not running|\
                background loop has errored|background loop is stopped|engine process .. died")],
        "case:vllm-sse-engine-dead",
    )
    .always(Retry::No)
    .advise(advice::restart_engine),
    Rule::new(Cause::InvalidRequest, &[Says("requires jinja|without jinja|jinja flag")], "case:llamacpp-500-needs-jinja")
        .certain()
        .advise(advice::start_with_jinja),
    Rule::new(Cause::InvalidRequest, &[Says("enable auto tool choice|tool call parser to be set")], "TODO")
        .advise(advice::enable_tool_parser),
    Rule::new(
        Cause::InvalidRequest,
        &[Says("jinja exception|jinja template|raise exception|roles must alternate|system message must be at the beginning")],
        "TODO",
    )
    .advise(advice::fix_chat_template),
    Rule::new(
        Cause::ServerError,
        &[Says("unknown model architecture|error loading model|unable to load model|failed to load model|invalid file magic")],
        "TODO",
    )
    .or(Cause::OutOfMemory)
    .always(Retry::No)
    .advise(advice::check_model_file),
    Rule::new(Cause::ServerError, &[Says("runner .. terminated|runner has unexpectedly stopped|model has crashed")], "TODO")
        .or(Cause::OutOfMemory)
        .advise(advice::read_runner_log),
    Rule::new(Cause::ModelLoading, &[Says(LOADING)], "case:llamacpp-503-loading-model"),
    Rule::new(Cause::ModelNotFound, &[Says("try pulling")], "case:ollama-404-pull-first").certain().advise(advice::pull_model),
    Rule::new(Cause::ModelNotFound, &[Status(&[200, 400, 404]), Says("no models loaded|model is not loaded")], "TODO")
        .advise(advice::load_model),
];

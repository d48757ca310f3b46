//! Rules for servers that people run themselves, where a 500 is often permanent.

use super::rule::Condition::{Lacks, Says, Via};
use super::rule::Rule;
use super::sources::LOBEHUB_PATTERNS;
use crate::cause::Cause::{GpuFault, InvalidRequest, ModelLoading, ModelNotFound, OutOfMemory, RequestTooLarge};
use crate::cause::Cause::{RouterReload, ServerError};
use crate::cause::Retry;
use crate::diagnose::provider::advice;

const OLLAMA: &str = "ollama/ollama:llm/llama_server.go";

/// These services run many machines. If one is broken, the retry goes to another.
const HOSTED_SERVICES: &str = "openrouter|upstream error|provider returned error|deepinfra|together|fireworks|chutes|novita|\
    siliconflow|modelscope|dashscope|huggingface|groq|cerebras|api nvidia com|nvidia nim|sambanova|nebius|baseten|ppio|\
    tencent*|volc*|qianfan|zhipu*|bigmodel|moonshot|minimax*|stepfun|sensenova|xiaomi*|iflytek|xunfei";
const MODEL_PROCESS_LOST: &str = "proxy error could not establish|proxy error failed to|proxy error connection|\
    model limit reached try again";
const NO_MEMORY: &str = "out of memory|out of device memory|out of host memory|oom|more system memory|more gpu memory|\
    not enough memory|insufficient memory|insufficient system resources|cuda malloc failed|failed to allocate|\
    unable to allocate|cannot allocate memory|bad alloc|alloc failed|memory layout cannot be allocated|\
    too large for system|unable to load full model|outofmemory*|not enough .. vram|insufficient .. vram|\
    insufficient gpu memory|not enough .. gpu memory|metal malloc|exceeds .. available memory|memory allocation failed|\
    memory guard|memory ceiling|memory limit|memory pressure|too large for .. memory|memory .. would exceed|\
    not fit in .. memory|显存不足|内存不足|显存溢出|内存 .. 超出|显存 .. 超出";
const GPU_FAILED: &str = "device lost|cuda error|cuda failure|rocm error|hip error|sycl error|cublas status|\
    illegal memory access|device side assert|gpu hang|nccl error|ecc error|fallen off the bus|command buffer .. failed|\
    vk queue|vk device|devicelost|cudnn status|metal error|vulkan error|gpu fault|memory access fault|launch failure|\
    no kernel image|npu error";
const ENGINE_DEAD: &str = "engine core encountered|engine dead|engine is dead|engine loop has died|\
    engine loop is not running|background loop has errored|background loop is stopped|engine process .. died";
const TEMPLATE_REFUSED: &str = "jinja exception|jinja template|raise exception|template error|while executing .. line|\
    unknown filter|roles must alternate|system message must be at the beginning";
const LOAD_FAILED: &str = "unknown model architecture|error loading model|unable to load model|failed to load model|\
    model .. failed to load|invalid file magic|incompatible with your version|not supported by your version|\
    exited prematurely|binary not found|error starting runner|error starting llama server|failed to load the model";
const LOAD_INTERRUPTED: &str = "model is unloaded|model unloaded|model was unloaded|model reloaded|\
    timed out waiting for .. to start|health check timed out";
const RUNNER_STOPPED: &str = "runner has unexpectedly stopped|model has crashed|process no longer running|\
    encountered while running the model|do load request|post predict";
const LOADING: &str = "loading model|model is loading|currently loading|still loading|being loaded|model .. is loading|\
    model not ready|model .. is not ready|warming up|cold start*|is starting|starting up|is initializing|\
    scaled to zero|scaling up|process is not ready|server is not ready|not ready yet|not yet ready|waking up|\
    is booting|being deployed|is downloading|模型 .. 加载中|正在加载|正在启动|模型 .. 部署中|模型 .. 启动中|预热";

pub(super) const RULES: &[Rule] = &[
    Rule::new(RouterReload, &[Says(MODEL_PROCESS_LOST)], "case:llama.cpp-model-limit"),
    Rule::new(ServerError, &[Via(HOSTED_SERVICES), Says(NO_MEMORY)], "case:openrouter-fleet-oom").or(OutOfMemory),
    Rule::new(ServerError, &[Via(HOSTED_SERVICES), Says(GPU_FAILED)], "case:openrouter-fleet-oom").or(GpuFault),
    Rule::new(ServerError, &[Via(HOSTED_SERVICES), Says(ENGINE_DEAD)], "case:openrouter-fleet-oom"),
    Rule::new(OutOfMemory, &[Says(NO_MEMORY)], "case:llama.cpp-vk-oom"),
    Rule::new(GpuFault, &[Says(GPU_FAILED)], "case:ollama-cuda-unspecified"),
    Rule::new(
        GpuFault,
        &[Says("decode failed|compute error"), Lacks("json|utf|base64|image|token*|body|response")],
        "case:llama.cpp-compute-error",
    )
    .or(OutOfMemory),
    Rule::new(ServerError, &[Says(ENGINE_DEAD)], "case:vllm-sse-engine-dead")
        .always(Retry::No)
        .advise(advice::restart_engine),
    Rule::new(InvalidRequest, &[Says("requires jinja|without jinja|jinja flag")], "case:llamacpp-500-needs-jinja")
        .certain()
        .advise(advice::start_with_jinja),
    Rule::new(InvalidRequest, &[Says("enable auto tool choice")], LOBEHUB_PATTERNS)
        .certain()
        .advise(advice::enable_tool_parser),
    Rule::new(InvalidRequest, &[Says(TEMPLATE_REFUSED)], "case:llama.cpp-template").advise(advice::fix_chat_template),
    Rule::new(RequestTooLarge, &[Says("physical batch size")], "case:llama.cpp-batch-size")
        .advise(advice::raise_batch_size),
    Rule::new(ModelLoading, &[Says(LOAD_INTERRUPTED)], "case:lm-studio-unloaded"),
    Rule::new(ModelLoading, &[Says(LOAD_FAILED), Says("cancel*|aborted")], "case:lm-studio-load-canceled"),
    Rule::new(ServerError, &[Says(LOAD_FAILED)], "case:ollama-unable-to-load")
        .or(OutOfMemory)
        .always(Retry::No)
        .advise(advice::check_model_file),
    // A crash during loading usually repeats. This is only a guess, because the message doesn't say why the process
    // ended.
    Rule::new(ServerError, &[Says("process has terminated")], OLLAMA)
        .or(OutOfMemory)
        .always(Retry::No)
        .guess()
        .advise(advice::read_runner_log),
    Rule::new(ServerError, &[Says(RUNNER_STOPPED)], OLLAMA).or(OutOfMemory).advise(advice::read_runner_log),
    Rule::new(ModelLoading, &[Says(LOADING)], "case:ollama-still-loading"),
    Rule::new(ModelNotFound, &[Says("try pulling")], "ollama/ollama:server/routes.go")
        .certain()
        .advise(advice::pull_model),
    Rule::new(ModelNotFound, &[Says("no models loaded|model is not loaded")], "case:lm-studio-nothing-loaded")
        .advise(advice::load_model),
];

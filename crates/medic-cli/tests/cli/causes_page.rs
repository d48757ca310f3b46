//! Writes `docs/causes.md` from the code, so that the two can't drift apart.

use std::path::Path;
use std::{env, fs};

use medic_core::cause::{Cause, Layer, Retry};
use medic_core::diagnose::explain;
use medic_core::text;
use medic_core::text::{Lang, Text};
use strum::VariantArray;

const REWRITE: &str = "UPDATE_GENERATED";

fn layer_title(layer: Layer) -> Text {
    match layer {
        Layer::Timers => text!("Timers", "计时器"),
        Layer::Connection => text!("Connection", "连接"),
        Layer::Account => text!("Account", "账户"),
        Layer::Request => text!("Request", "请求"),
        Layer::Server => text!("Server", "服务器"),
        Layer::Harness => text!("Harness", "dsh 及其插件"),
    }
}

fn row(cause: Cause) -> Text {
    let retry = match cause.usual_retry() {
        Retry::Yes => text!("yes", "有用"),
        Retry::Later => text!("later", "需久等"),
        Retry::No => text!("no", "没用"),
    };
    text!(
        "| `{cause}` | {meaning} | {retry} | {fix} |",
        "| `{cause}` | {meaning} | {retry} | {fix} |",
        meaning = cause.meaning(),
        retry = retry,
        fix = explain(cause).fix
    )
}

fn half(lang: Lang) -> String {
    let intro = text!(
        "# Causes\n\nEvery verdict names one of these causes. The tables give the usual answer; a verdict has the values of your own route, and can differ on whether a retry helps. `dsh-medic explain ID` prints one entry. [中文](#失败原因)\n\nThis page is generated. To rewrite it, run `{REWRITE}=1 cargo test -p medic-cli causes_page`.",
        "# 失败原因\n\n每条结论都会指出下列原因之一。表中是通常的情况；实际结论会带上你所用路由的具体数值，对重试是否有用的判断也可能不同。运行 `dsh-medic explain ID` 可查看单个条目。"
    );
    let header = text!("| Cause | Meaning | Retry helps | Usual fix |", "| 原因 | 含义 | 重试 | 通常的解决办法 |");
    let tables = Layer::VARIANTS.iter().map(|layer| {
        let causes = Cause::ALL.iter().filter(|cause| cause.layer() == *layer);
        let rows: Vec<_> = causes.map(|cause| row(*cause).get(lang).replace('<', "\\<")).collect();
        format!("## {}\n\n{}\n|---|---|---|---|\n{}", layer_title(*layer).get(lang), header.get(lang), rows.join("\n"))
    });
    std::iter::once(intro.get(lang).to_owned()).chain(tables).collect::<Vec<_>>().join("\n\n")
}

#[test]
fn the_page_matches_the_code() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/causes.md");
    let page = format!("{}\n\n{}\n", half(Lang::En), half(Lang::Zh));
    if env::var_os(REWRITE).is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "docs/causes.md is stale: run this test with {REWRITE}=1");
}

//! A report as tables for a terminal, or as Markdown for a public bug report.

use comfy_table::{CellAlignment, Table, presets};
use medic_core::anonymizer::Anonymizer;
use medic_core::config::dsh::DshSettings;
use medic_core::diagnose::explain;
use medic_core::redact::{Redactor, printable};
use medic_core::stats::Percentiles;
use medic_core::text;
use medic_core::text::{Lang, Text};

use super::content::{Report, Suggestion};
use crate::display::local_time;
use crate::output::HEADING;
use crate::since::period;

struct Renderer<'a> {
    report: &'a Report,
    lang: Lang,
    markdown: bool,
    anonymizer: Anonymizer,
}

pub(super) fn tables(report: &Report, searched: &Text, lang: Lang) -> String {
    let footer = match report.history_begins_ms.map(local_time) {
        Some(time) => searched.then(&text!(
            "History begins at {time}. Anything earlier is known from the logs alone.",
            "历史记录始于 {time}，更早的数据仅来自日志。"
        )),
        None => searched.clone(),
    };
    Renderer { report, lang, markdown: false, anonymizer: Anonymizer::default() }.render(footer.get(lang))
}

pub(super) fn markdown(report: &Report, lang: Lang) -> String {
    let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    let footer = text!(
        "dsh-medic {version} on {os}. Provider ids, paths, addresses and error text are left out.",
        "dsh-medic {version}，{os}。已略去提供方 id、路径、地址和错误原文。"
    );
    let anonymizer =
        Anonymizer::new(&DshSettings::default(), report.routes.iter().map(|it| it.route.provider.as_str()));
    Renderer { report, lang, markdown: true, anonymizer }.render(footer.get(lang))
}

impl Renderer<'_> {
    fn render(&self, footer: &str) -> String {
        let calls = text!("Model calls {period}", "{period}的模型调用", period = period(self.report.since_ms));
        let sections = [
            (calls, self.routes()),
            (text!("Latency of steps that succeeded", "成功步骤的延迟"), self.latencies()),
            (text!("Failures by cause", "按原因统计的失败"), self.causes()),
            (text!("Changes that would have saved the most", "最值得做的改动"), self.changes()),
        ];
        let written = sections.iter().filter(|(_, body)| !body.is_empty()).map(|(title, body)| {
            let title = title.get(self.lang);
            if self.markdown {
                format!("### {title}\n\n{body}")
            } else {
                format!("{HEADING}{title}{HEADING:#}\n{body}")
            }
        });
        written.chain([footer.into()]).collect::<Vec<_>>().join("\n\n")
    }

    fn route(&self, provider: &str, model: &str) -> String {
        if self.markdown {
            return format!("`{}`", self.anonymizer.route(provider, model).replace(['`', '|'], " "));
        }
        let safe = |name: &str| if name.is_empty() { "?".into() } else { Redactor::for_names().quote(name) };
        format!("{}/{}", safe(provider), safe(model))
    }

    /// The first `text_columns` columns are text, and the rest are figures. A table without rows is empty.
    fn table(&self, header: &[Text], text_columns: usize, rows: impl Iterator<Item = Vec<String>>) -> String {
        let mut table = Table::new();
        table.load_style(if self.markdown { presets::ASCII_MARKDOWN } else { presets::NOTHING });
        table.set_header(header.iter().map(|title| title.get(self.lang))).add_rows(rows);
        for column in table.column_iter_mut().skip(text_columns) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        if table.is_empty() { String::new() } else { table.trim_fmt() }
    }

    fn duration(&self, ms: u64) -> String {
        Text::duration(ms).get(self.lang).into()
    }

    fn routes(&self) -> String {
        let header = [
            text!("Route", "路由"),
            text!("Calls", "调用"),
            text!("Failures", "失败"),
            text!("Turns lost", "损失轮次"),
            text!("Turns saved", "挽回轮次"),
            text!("Time lost", "损失时间"),
        ];
        let rows = self.report.routes.iter().map(|it| {
            let counts = [it.calls, it.failures, it.turns_lost, it.turns_saved].map(|count| count.to_string());
            [&[self.route(&it.route.provider, &it.route.model)][..], &counts, &[self.duration(it.time_lost.ms())]]
                .concat()
        });
        self.table(&header, 1, rows)
    }

    fn latencies(&self) -> String {
        let header = [
            text!("Route", "路由"),
            text!("First output p50", "首个输出 p50"),
            Text::same("p95"),
            text!("Whole reply p50", "完整回复 p50"),
            Text::same("p95"),
        ];
        let cells = |it: Option<Percentiles>| {
            it.map_or(["-".into(), "-".into()], |it| [it.p50, it.p95].map(|ms| self.duration(ms)))
        };
        let measured = self.report.routes.iter().filter(|it| it.total_ms.is_some());
        let rows = measured.map(|it| {
            [&[self.route(&it.route.provider, &it.route.model)][..], &cells(it.first_content_ms), &cells(it.total_ms)]
                .concat()
        });
        self.table(&header, 1, rows)
    }

    fn causes(&self) -> String {
        let header = [
            text!("Route", "路由"),
            text!("Cause", "原因"),
            text!("Failures", "失败"),
            text!("Turns lost", "损失轮次"),
            text!("Time lost", "损失时间"),
        ];
        let rows = self.report.routes.iter().flat_map(|figures| {
            let name = self.route(&figures.route.provider, &figures.route.model);
            figures.causes.iter().map(move |it| {
                let time_lost = self.duration(it.time_lost.ms());
                vec![name.clone(), it.cause.to_string(), it.failures.to_string(), it.turns_lost.to_string(), time_lost]
            })
        });
        self.table(&header, 2, rows)
    }

    fn changes(&self) -> String {
        let lines =
            self.report.changes.iter().zip(1..).map(|(change, number)| format!("{number}. {}", self.change(change)));
        lines.collect::<Vec<_>>().join("\n")
    }

    fn change(&self, Suggestion { cost, provider, model, cause, fix, .. }: &Suggestion) -> String {
        let route = provider.as_ref().zip(model.as_ref()).map(|(provider, model)| self.route(provider, model));
        let scope = route.zip(*cause).map(|(route, cause)| text!(" on {route} [{cause}]", "（{route} [{cause}]）"));
        let fix = match cause {
            // A verdict's own fix names the user's files and routes, so Markdown has the general fix for the cause.
            Some(cause) if self.markdown => explain(*cause).fix.get(self.lang).replace('<', "\\<"),
            _ => printable(fix),
        };
        text!("{lost}{scope}: {fix}", "{lost}{scope}：{fix}", lost = cost, scope = scope.unwrap_or_default())
            .get(self.lang)
            .into()
    }
}

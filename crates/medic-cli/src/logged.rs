//! Verdicts for what dsh logged.

use medic_core::cause::{Cause, Certainty};
use medic_core::diagnose::{Context, compaction_failed, compaction_request_failed, diagnose, tool_timed_out};
use medic_core::evidence::{Ending, Evidence, Failure};
use medic_core::record::unrepeated;
use medic_core::record::{Attempt, Place, Timings};
use medic_core::text;
use medic_core::text::Text;
use medic_core::verdict::Verdict;
use medic_store::logs::{AfterFailure, Call, Fault};

use crate::App;

/// A call that succeeded has none.
pub(crate) fn verdict(app: &App, call: &Call) -> Option<Verdict> {
    let context = Context { at_ms: Some(call.at_ms), ..app.context(&call.target.provider, &call.target.model) };
    let of_request = |ending| {
        // `total_ms` stays empty, since it would claim that the request was watched.
        let evidence = Evidence {
            ending,
            first_content_ms: call.first_content_ms,
            last_silence_ms: call.last_silence_ms,
            max_tokens: call.target.max_tokens,
            ..Evidence::default()
        };
        diagnose(&evidence, &context).map(|diagnosed| diagnosed.verdict)
    };
    match call.fault.as_ref()? {
        // To continue a capped reply, the plugin hands it to dsh as a failure with these words.
        Fault::Request(failure) if failure.message == Cause::OutputCap.meaning().en => of_request(Ending::MaxTokens),
        Fault::Request(failure) => {
            let failure = Failure { message: app.redactor.mask(&failure.message), ..failure.clone() };
            of_request(Ending::Failed { failure })
        }
        Fault::MaxTokens => of_request(Ending::MaxTokens),
        Fault::Compaction(error) => {
            let message = app.redactor.mask(error);
            // dsh's own complaints are all about the summary; any other error is the request's.
            let failure =
                (!message.starts_with("summar")).then(|| Failure { message: message.clone(), ..Failure::default() });
            let request = failure.and_then(|failure| of_request(Ending::Failed { failure }));
            let request = request.filter(|verdict| verdict.certainty > Certainty::Guess);
            Some(request.map_or_else(|| compaction_failed(context.dsh, &message, None), compaction_request_failed))
        }
        Fault::ToolTimeout { tool, limit_ms } => {
            Some(tool_timed_out(context.dsh, tool, &limit_ms.map(|ms| ms.to_string()).unwrap_or_default()))
        }
    }
}

/// A logged call in the form that history keeps.
pub(crate) fn attempt(app: &App, call: &Call, session: &str, conversation: &str) -> Attempt {
    let place = Place {
        at_ms: call.at_ms,
        session: session.into(),
        conversation: conversation.into(),
        turn: call.turn,
        provider: call.target.provider.clone(),
        model: call.target.model.clone(),
    };
    Attempt {
        place,
        step: call.step,
        attempt: call.attempt,
        purpose: call.purpose(),
        timings: Timings { first_content_ms: call.first_content_ms, total_ms: call.total_ms, ..Timings::default() },
        verdict: verdict(app, call),
        next: Some(next(call)),
        ..Attempt::default()
    }
}

fn next(call: &Call) -> Text {
    match (call.after_failure, &call.fault) {
        (Some(AfterFailure::Retry { retry, of, delay_ms }), _) => {
            let of = of.map_or_else(Text::default, |max| text!(" of {max}", "（最多 {max} 次）"));
            let delay = Text::duration(delay_ms);
            text!("retry {retry}{of} in {delay}", "{delay}后进行第 {retry} 次重试{of}", of = of, delay = delay)
        }
        (Some(AfterFailure::TurnFailed), _) => text!("no retry followed", "此后没有重试"),
        (None, Some(Fault::Request(_))) => text!("the log shows no wait for a retry", "日志中没有等待重试的记录"),
        (None, _) => unrepeated(call.purpose()),
    }
}

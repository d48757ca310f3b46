//! Leaves out the schema keywords that only validate. Servers that turn a schema into a grammar often fail on them.

use super::fields::is_listed;
use super::json::Json;

pub(super) const VALIDATING: &str = "pattern format minLength maxLength minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minItems maxItems uniqueItems minProperties maxProperties propertyNames contains \
    minContains maxContains dependentRequired $schema";

pub(super) fn simplify_tools(request: &mut Json<'_>) {
    request.items_mut("tools").iter_mut().for_each(simplify_tool);
}

fn simplify_tool(tool: &mut Json<'_>) {
    for field in tool.children_mut() {
        match field.key {
            "function" => simplify_tool(field),
            "parameters" | "input_schema" => simplify(field),
            _ => {}
        }
    }
}

/// Visits only the places that hold a schema, so a property that is named `pattern` stays, as do defaults and examples.
fn simplify(schema: &mut Json<'_>) {
    if schema.is_array() {
        return schema.children_mut().iter_mut().for_each(simplify);
    }
    schema.remove_if(|keyword| is_listed(VALIDATING, keyword.key));
    for keyword in schema.children_mut() {
        match keyword.key {
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                keyword.children_mut().iter_mut().for_each(simplify);
            }
            "items" | "prefixItems" | "additionalProperties" | "anyOf" | "oneOf" | "allOf" | "then" | "else" => {
                simplify(keyword);
            }
            _ => {}
        }
    }
}

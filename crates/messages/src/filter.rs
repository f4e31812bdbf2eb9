//! Filters in CEL over `key`, `value` and `headers`.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cel::common::ast::{Expr, IdedExpr, LiteralValue, operators};
use cel::common::types::{
    CelBool, CelBytes, CelDouble, CelInt, CelList, CelMap, CelMapKey, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use cel::{Context, Env, ExecutionError, RuntimeOptions};
use memchr::memmem::Finder;

use crate::json::{self, MAX_DEPTH, Node};
use crate::part::{Part, Parts};

const VARIABLES: [&str; 3] = ["key", "value", "headers"];
/// For one message, over all of a filter's loops.
const MAX_ITERATIONS: u64 = 100_000;

/// By variable, the fields that a filter looks at. `None` is all of them.
type Needs = BTreeMap<String, Option<Vec<String>>>;

pub struct Filter {
    env: Arc<Env>,
    expression: IdedExpr,
    needs: Needs,
    required: Option<Finder<'static>>,
    /// Until it has, every message is evaluated, so that a misspelt field shows in the count of failures.
    has_decided: bool,
}

fn is_in_value(expression: &IdedExpr) -> bool {
    let Expr::Select(select) = &expression.expr else { return false };
    !select.test
        && (matches!(&select.operand.expr, Expr::Ident(name) if name == "value") || is_in_value(&select.operand))
}

/// A text that every matching value holds. Looking for it is much quicker than parsing the value.
fn required(expression: &IdedExpr) -> Option<&str> {
    let Expr::Call(call) = &expression.expr else { return None };
    let (field, other) = match (call.func_name.as_str(), call.target.as_deref(), &call.args[..]) {
        (operators::LOGICAL_AND, None, all) => return all.iter().filter_map(required).max_by_key(|text| text.len()),
        (operators::EQUALS, None, [field, other]) | ("contains" | "startsWith" | "endsWith", Some(field), [other]) => {
            (field, other)
        }
        _ => return None,
    };
    match &other.expr {
        Expr::Literal(LiteralValue::String(text)) if is_in_value(field) => Some(text.inner()),
        _ => None,
    }
}

/// Converting a message costs more than filtering it, so only what is needed is converted.
fn note_needs(expression: &IdedExpr, needs: &mut Needs) {
    match &expression.expr {
        Expr::Select(select) => match &select.operand.expr {
            Expr::Ident(name) => needs
                .entry(name.clone())
                .or_insert(Some(Vec::new()))
                .iter_mut()
                .for_each(|fields| fields.push(select.field.clone())),
            _ => note_needs(&select.operand, needs),
        },
        Expr::Call(call) => {
            call.target.as_deref().into_iter().chain(&call.args).for_each(|part| note_needs(part, needs))
        }
        Expr::Comprehension(each) => {
            let parts = [&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result];
            parts.into_iter().for_each(|part| note_needs(part, needs));
        }
        _ => needs.extend(expression.references().variables().into_iter().map(|name| (name.into(), None))),
    }
}

fn text<'a>(text: Cow<'a, str>) -> Box<dyn Val + 'a> {
    Box::new(CelString::from(text))
}

fn map<'a>(entries: impl Iterator<Item = (Cow<'a, str>, Box<dyn Val + 'a>)>) -> Box<dyn Val + 'a> {
    Box::new(CelMap::from(HashMap::from_iter(entries.map(|(name, value)| (CelMapKey::String(name.into()), value)))))
}

fn of_json<'a>(json: &'a str, fields: Option<&[String]>, depth: usize) -> Option<Box<dyn Val + 'a>> {
    let inner = |json| of_json(json, None, depth + 1).unwrap_or_else(|| Box::new(CelNull));
    Some(match json::open(json).filter(|_| depth < MAX_DEPTH)? {
        Node::Object(all) => {
            let needed = all
                .into_iter()
                .filter(|(name, _)| fields.is_none_or(|fields| fields.iter().any(|field| field == name)));
            map(needed.map(|(name, value)| (name, inner(value))))
        }
        Node::Array(items) => Box::new(CelList::from(Vec::from_iter(items.into_iter().map(inner)))),
        Node::Text(inner) => text(inner),
        Node::Literal("null") => Box::new(CelNull),
        Node::Literal(flag @ ("true" | "false")) => Box::new(CelBool::from(flag == "true")),
        Node::Literal(number) => match (number.parse::<i64>(), number.parse::<u64>()) {
            (Ok(n), _) => Box::new(CelInt::from(n)),
            (_, Ok(n)) => Box::new(CelUInt::from(n)),
            _ => Box::new(CelDouble::from(number.parse::<f64>().ok()?)),
        },
    })
}

fn of_part<'a>(part: Option<&'a Part<'_>>, fields: Option<&[String]>) -> Box<dyn Val + 'a> {
    match part {
        Some(Part::Plain(plain)) => json::looks_nested(plain)
            .then(|| of_json(plain, fields, 0))
            .flatten()
            .unwrap_or_else(|| text(plain.as_ref().into())),
        Some(Part::Decoded { json, .. }) => of_json(json, fields, 0).unwrap_or_else(|| Box::new(CelNull)),
        Some(Part::Bytes(bytes, _)) => Box::new(CelBytes::from(*bytes)),
        Some(Part::Hidden(_)) => text("***".into()),
        None => Box::new(CelNull),
    }
}

impl Filter {
    /// No error quotes the filter, which may hold what is searched for.
    pub fn new(source: &str) -> Result<Self, String> {
        let mut env = Env::stdlib();
        env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
        let expression = env.parser().parse(source).map_err(|errors| {
            let column = errors.errors.first().map_or(1, |error| error.pos.1);
            format!("This is not valid CEL, at column {column}. A filter looks like: value.status == \"failed\"")
        })?;
        let mut needs = Needs::new();
        note_needs(&expression, &mut needs);
        needs.retain(|name, _| VARIABLES.contains(&name.as_str()));
        let required = required(&expression).map(|text| Finder::new(text).into_owned());
        let filter = Self { env: Arc::new(env), expression, needs, required, has_decided: false };
        let types = ["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];
        let references = filter.expression.references();
        if references.variables().iter().any(|name| !VARIABLES.contains(name) && !types.contains(name)) {
            return Err(
                "A filter knows only key, value and headers. Write a field as value.status, and text in quotes.".into(),
            );
        }
        Ok(filter)
    }

    /// `Ok(None)` if it can't be evaluated on this message, as when a field is missing. An error holds for all of them.
    pub fn matches(&mut self, parts: &Parts<'_>) -> Result<Option<bool>, String> {
        // An escape may spell the text in another way.
        let lacks =
            |(finder, text): (&Finder<'_>, &str)| finder.find(text.as_bytes()).is_none() && !text.contains('\\');
        if self.has_decided && self.required.as_ref().zip(parts.value.as_ref().and_then(Part::text)).is_some_and(lacks)
        {
            return Ok(Some(false));
        }
        let mut context = Context::with_env(self.env.clone());
        for (name, fields) in &self.needs {
            let value = match name.as_str() {
                "key" => of_part(parts.key.as_ref(), fields.as_deref()),
                "value" => of_part(parts.value.as_ref(), fields.as_deref()),
                _ => {
                    map(parts.headers.iter().map(|(name, value)| (name.as_ref().into(), of_part(value.as_ref(), None))))
                }
            };
            context.add_variable_as_val(name, value);
        }
        match context.resolve(&self.expression) {
            Ok(cel::Value::Bool(verdict)) => {
                self.has_decided = true;
                Ok(Some(verdict))
            }
            Ok(cel::Value::Null) => Ok(None),
            Ok(_) => Err("A filter must give true or false. Compare the field, as in: value.amount > 100".into()),
            Err(ExecutionError::UndeclaredReference(name)) => Err(format!("CEL has no function {name:.50}.")),
            Err(ExecutionError::IterationBudgetExceeded { limit }) => {
                Err(format!("The filter loops more than {limit} times for one message."))
            }
            Err(_) => Ok(None),
        }
    }
}

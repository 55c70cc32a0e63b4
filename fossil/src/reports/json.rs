//! A diff for programs. It gives values and no percentages, which can be infinite.

use super::Findings;
use crate::{Change, Fate, Pair, Shader, Statistic, Totals};
use itertools::Itertools;
use serde_json::{Value, json};

fn values(change: Change) -> Value {
    // A sum beyond 64 bits is rounded, as most readers of JSON would round it.
    let number = |value: u128| u64::try_from(value).map_or_else(|_| json!(value as f64), Value::from);
    json!({ "before": number(change.before), "after": number(change.after) })
}

fn totals(totals: &Totals) -> Value {
    let nonzero = Statistic::PRINT_ORDER.iter().filter(|&&statistic| totals[statistic].change != Change::default());
    let statistics: Value =
        nonzero.map(|&statistic| (statistic.short_name(), values(totals[statistic].change))).collect();
    json!({ "shaders": totals.shaders, "statistics": statistics })
}

impl<'a> Findings<'a> {
    pub fn json(&self) -> Value {
        let diff = self.diff;
        let ranking = |is_best: bool| -> Value {
            let shaders =
                |statistic| if is_best { diff.best(statistic, self.top) } else { diff.worst(statistic, self.top) };
            let list = |statistic| shaders(statistic).iter().map(|(pair, _)| self.pair(pair)).collect_vec();
            self.ranked.iter().map(|&statistic| (statistic.short_name(), list(statistic))).collect()
        };
        let breaches = self.breaches.iter().map(|breach| {
            let causes = breach.culprits.iter().map(
                |culprit| json!({ "name": culprit.name, "change": culprit.change.map(|(_, change)| values(change)) }),
            );
            json!({ "limit": breach.limit.to_string(), "causes": causes.collect_vec() })
        });
        let mut report = json!({
            "version": 1,
            "totals": totals(&diff.totals()),
            "affected_totals": totals(&diff.affected_totals()),
            "apps": diff.totals_by_app().iter().map(|(&app, sums)| (app, totals(sums))).collect::<Value>(),
            "best": ranking(true),
            "worst": ranking(false),
            "broken_limits": breaches.collect_vec(),
            "update_command": self.update_command,
        });
        report["affected"] = diff.affected().map(|pair| self.pair(pair)).collect();
        for fate in Fate::ALL {
            report[fate.name()] = diff.unpaired(fate).map(|shader| self.shader(shader)).collect();
        }
        report
    }

    fn shader(&self, shader: &'a Shader) -> Value {
        json!({
            "name": self.diff.name(shader),
            "database": shader.database,
            "pipeline_hash": format!("{:016x}", shader.pipeline_hash),
            "stage": shader.stage,
        })
    }

    fn pair(&self, pair: &Pair<'a>) -> Value {
        let changes = Statistic::ALL.iter().filter_map(|&statistic| {
            Some((statistic.short_name(), values(pair.change(statistic).filter(|change| !change.is_none())?)))
        });
        let mut shader = self.shader(pair.before);
        shader["changes"] = changes.collect();
        shader
    }
}

//! The reports and the gate, through the command line. The HTML is tested in headless Chromium.

mod common;

use common::{Folder, Run};
use serde_json::{Value, json};

const HEADER: &str = "Database,Pipeline hash,Executable name,Subgroups per SIMD,Instructions\n";
const BEFORE: &str = "\
game.foz,1,vertex,32,100
game.foz,1,fragment,32,900
game.foz,2,compute,32,7
<img src=x>&amp;.foz,3,compute,16,1000
gone.foz,4,compute,32,5
";
const AFTER: &str = "\
game.foz,1,vertex,24,120
game.foz,1,fragment,32,990
<img src=x>&amp;.foz,3,compute,24,910
new.foz,5,compute,32,5
";
const SHADER: &str = "#version 450
layout(binding = 0) buffer Data { float x; };
void main() { x = pow(x, 5.0); }
";

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("-it's old.csv", HEADER.to_owned() + BEFORE);
    folder.write("$(new).csv", HEADER.to_owned() + AFTER);
    folder.write("power.comp", SHADER);
    folder.write("power.rules", include_str!("../examples/fifth_power.rules"));
    folder
}

impl Folder {
    fn diff(&self, options: &[&str]) -> Run {
        self.rdnac(&[&["diff"], options, &["--", "-it's old.csv", "$(new).csv"]].concat())
    }

    /// Opens `report.html`, and gives what a script returns there.
    fn browse(&self, script: &str) -> Value {
        let page = String::from_utf8(self.read("report.html")).unwrap();
        let probe = format!(
            "<script>const all = (query) => [...document.querySelectorAll(query)];
             const texts = (query) => all(query).map((node) => node.textContent);
             const result = JSON.stringify((() => {{ {script} }})());
             document.body.textContent = `BEGIN${{result.replace(/[<>&]/g, (c) => '\\\\u00' + c.charCodeAt().toString(16))}}END`;
             </script></body>"
        );
        self.write("probe.html", page.replace("</body>", &probe));
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --user-data-dir=profile --dump-dom probe.html";
        // Chromium cannot start its sandbox as root.
        let is_root = self.run("id", &["-u"]).ok() == "0\n";
        let flags: Vec<_> = flags.split(' ').chain(is_root.then_some("--no-sandbox")).collect();
        let dom = self.run("chromium", &flags).ok();
        let result = dom.split_once("<body>BEGIN").and_then(|(_, rest)| rest.split_once("END</body>"));
        serde_json::from_str(result.unwrap_or_else(|| panic!("{dom}")).0).unwrap()
    }
}

#[test]
fn the_printed_command_updates_the_baseline() {
    let folder = folder();
    let limits = ["--fail-on", "Instrs>1%,any:MaxWaves<0%"];
    let failure = folder.diff(&limits);
    let message = &failure.stderr;
    assert_eq!(failure.status, 1);
    assert!(message.starts_with("Broken limit 'any:MaxWaves<0%':\n  32 -> 24 (-25.00%)  game/1/vs\n\n"), "{message}");
    assert_eq!(failure.stdout, folder.diff(&[]).stdout);
    folder.run("sh", &["-c", message.lines().last().unwrap()]).ok();
    folder.diff(&limits).ok();
}

#[test]
fn bad_usage_has_status_2_and_loses_nothing() {
    let folder = folder();
    for options in [["--fail-on", "Instrs"], ["--rank", "Speed"], ["-o", "$(new).csv"], ["--html", "./-it's old.csv"]] {
        assert_eq!(folder.diff(&options).status, 2, "{options:?}");
    }
    folder.diff(&[]).ok();
}

#[test]
fn shaders_are_ranked_and_the_unpaired_are_named() {
    let folder = folder();
    let report = folder.diff(&["--rank", "instructions", "--top", "1", "--list-unpaired"]).ok();
    let lists = "Best by Instrs:\n  1000 -> 910 (-9.00%)  <img src=x>&amp;/3/cs\n\n\
                 Worst by Instrs:\n  100 -> 120 (+20.00%)  game/1/vs\n\n\
                 Newly failing:\n  game/2/cs\n\nRemoved:\n  gone/4/cs\n\nAdded:\n  new/5/cs\n\n";
    assert!(report.ends_with(lists), "{report}");

    folder.write("gone.foz", "");
    let report: Value = serde_json::from_str(&folder.diff(&["--format", "json"]).stdout).unwrap();
    assert_eq!(report["totals"]["statistics"]["Instrs"], json!({ "before": 2000, "after": 2020 }));
    assert_eq!(report["worst"]["Instrs"][1]["changes"], json!({ "Instrs": { "before": 900, "after": 990 } }));
    assert_eq!((&report["failing"][1]["database"], &report["removed"]), (&json!("gone.foz"), &json!([])));
}

#[test]
fn a_browser_sorts_and_plots_the_diff_and_shows_names_as_text() {
    let folder = folder();
    folder.diff(&["--html", "report.html"]).ok();
    let seen = folder.browse(
        "const sort = () => (all('#plotted th button')[2].click(), texts('#plotted td:nth-child(3)'));
         const points = [texts('circle title').sort()];
         all('select')[0].selectedIndex = 0;
         all('select')[0].dispatchEvent(new Event('change'));
         points.push(texts('circle.worse title'));
         return { points, sorted: [sort(), sort()], external: all('[src], [href]').length };",
    );
    let instrs = ["<img src=x>&amp;/3/cs: 1000 → 910", "game/1/fs: 900 → 990", "game/1/vs: 100 → 120"];
    assert_eq!(seen["points"], json!([instrs, ["game/1/vs: 32 → 24"]]));
    assert_eq!(seen["sorted"], json!([["-9.00%", "+10.00%", "+20.00%"], ["+20.00%", "+10.00%", "-9.00%"]]));
    assert_eq!(seen["external"], 0);
}

#[test]
fn try_and_effect_show_both_listings() {
    let folder = folder();
    let compile = |options: &[&str]| folder.rdnac(&[&["compile", "power.comp"], options].concat()).ok();
    let listings = [compile(&[]), compile(&["--rules", "power.rules"])];
    assert_ne!(listings[0], listings[1]);
    let expected =
        listings.each_ref().map(|listing| listing.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>());
    let effect = ["rules", "effect", "--rules", "power.rules", "--only", "fpow_fifth"];
    for command in [&["try", "power.rules"][..], &effect] {
        folder.rdnac(&[command, &["power.comp", "--html", "report.html"]].concat()).ok();
        let seen =
            folder.browse("return [1, 2].map((side) => texts(`.listing td:nth-child(${side})`).filter(Boolean));");
        assert_eq!(seen, json!(expected), "{command:?}");
    }
}

#[test]
fn a_rule_file_means_the_same_as_windows_saves_it() {
    let folder = folder();
    let compile = || folder.rdnac(&["compile", "power.comp", "--rules", "power.rules"]).ok();
    let clean = compile();
    let windows = format!("\u{feff}{}", include_str!("../examples/fifth_power.rules").replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    let ansi = [b"# caf\xe9\r\n", &windows.as_bytes()[3..]].concat();
    for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), ansi] {
        folder.write("power.rules", saved);
        assert_eq!(compile(), clean);
    }
}

#[test]
fn annotations_give_lines_loops_live_registers_and_the_occupancy_limit() {
    let folder = Folder::new();
    let shader = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float x[]; };
layout(push_constant) uniform Size { uint n; };
shared float tile[4100];
void main() {
    uint id = gl_LocalInvocationIndex;
    for (uint i = 0; i < n; i++)
        for (uint j = 0; j < n; j++)
            tile[id + i] += sqrt(x[id + j]);
    x[id] = tile[n];
}";
    folder.write("loops.comp", shader);
    folder.run("glslangValidator", &["-V", "-g", "loops.comp", "-o", "loops.spv"]).ok();
    let compile = |options: &[&str]| folder.rdnac(&[&["compile", "loops.spv"], options].concat()).ok();
    let [plain, full] = [&["--emit=json"][..], &["--emit=json", "--annotate"]]
        .map(|options| serde_json::from_str::<Value>(&compile(options)).unwrap());
    assert_eq!((&plain["statistics"], &plain["annotations"]), (&full["statistics"], &Value::Null));

    let Value::Array(notes) = &full["annotations"]["instructions"] else { panic!("{full}") };
    let find = |name| notes.iter().find(|note| note["text"].as_str().unwrap().starts_with(name)).unwrap();
    assert_eq!(full["statistics"]["Instrs"], notes.len());
    assert_eq!(
        find("v_sqrt")["source"],
        json!({ "file": "loops.comp", "line": 10, "text": "tile[id + i] += sqrt(x[id + j]);" })
    );
    assert!(find("v_sqrt")["live_vgprs"].as_u64() >= Some(2));
    assert_eq!(find("s_endpgm")["live_vgprs"], 0);
    let loops = full["annotations"]["loops"].as_array().unwrap().iter().map(|found| [&found["depth"], &found["vmem"]]);
    assert_eq!(json!(loops.collect::<Vec<_>>()), json!([[1, 1], [2, 1]]));

    let listing = compile(&["--annotate"]);
    folder.run("glslangValidator", &["-V", "-gVS", "loops.comp", "-o", "loops.spv"]).ok();
    assert!(compile(&["--annotate"]).contains("; loops.comp:10: tile[id + i] += sqrt(x[id + j]);\n"));
    for part in
        ["; loops.comp:10: tile[", "Occupancy: 2 of 16", "16400 LDS bytes allow 2, which is the limit; 4112 fewer"]
    {
        assert!(listing.contains(part), "{part} in {listing}");
    }
}

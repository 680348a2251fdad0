//! `trimtab test` and `trimtab replay`: a plugin against cases, with no cluster.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use trimtab_sandbox::{Component, LogLine};
use trimtab_yaml as yaml;

use crate::project;
use trimtab_core::text::one_line;

use super::compiled::{CacheArgs, read_component};
use super::output::{say, write_atomically};
use crate::case::{Case, Trial, diff, is_met};
use crate::project::Project;

/// The arguments of `trimtab test`.
#[derive(clap::Args)]
pub struct Test {
    /// A project, or a folder with cases in it or in its `cases`.
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The component, or the name of a built-in plugin [default: the project's].
    #[arg(long, value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Write what the plugin does into each case as what is expected.
    #[arg(long)]
    update: bool,
    /// Only the cases whose file name has this text.
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    #[command(flatten)]
    cache: CacheArgs,
}

/// The arguments of `trimtab replay`.
#[derive(clap::Args)]
pub struct Replay {
    /// A recording or a case.
    file: PathBuf,
    /// The component, or the name of a built-in plugin.
    plugin: PathBuf,
    #[command(flatten)]
    cache: CacheArgs,
}

/// Runs every case, and fails if one does.
pub async fn test(args: Test) -> Result<()> {
    let (plugin, folder, crds) = match args.plugin {
        Some(plugin) if !args.dir.join(project::FILE).exists() => {
            (plugin, Some(args.dir.join("cases")).filter(|cases| cases.is_dir()).unwrap_or(args.dir), Vec::new())
        }
        plugin => {
            let project = Project::open(&args.dir)?;
            let component = project.component();
            ensure!(
                plugin.is_some() || component.exists(),
                "there is no {}; run `trimtab build` first",
                component.display()
            );
            (plugin.unwrap_or(component), project.cases.clone(), project.crds()?)
        }
    };
    let entries = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read the cases in {}", folder.display()))?;
    let name = |file: &Path| file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    files.retain(|file| {
        yaml::stem(&name(file)).is_some_and(|stem| !stem.starts_with('.') && stem.contains(&args.filter))
    });
    files.sort();

    let component = load(&plugin, &args.cache).await?;
    let (mut passed, mut failed) = (0, 0);
    for file in files {
        match try_case(&component, &file, &crds, args.update).await {
            Ok(None) => {}
            Ok(Some(verdict)) => {
                passed += 1;
                say(&format!("{verdict:8}{}", name(&file)));
            }
            Err(error) => {
                failed += 1;
                say(&format!("FAILED  {}", name(&file)));
                format!("{error:#}").lines().for_each(|line| say(&format!("    {}", one_line(line))));
            }
        }
    }
    ensure!(passed + failed > 0, "found no case in {}", folder.display());
    say(&format!("{passed} passed, {failed} failed"));
    ensure!(
        failed == 0,
        "not every case passed; if the plugin is right, `trimtab test --update` rewrites what they expect"
    );
    Ok(())
}

/// Prints the plan or the failure, and fails unless it is the recorded one.
pub async fn replay(Replay { file, plugin, cache }: Replay) -> Result<()> {
    let case = Case::read(&file)?.with_context(|| format!("{} holds no Case", file.display()))?;
    let component = load(&plugin, &cache).await?;
    if case.has_steps() {
        return run_steps(&component, &case).await;
    }
    let (result, logs) = match case.call_webhook(&component).await? {
        Some(called) => called,
        None => Trial::new(&component, &case).await?.run().await?,
    };
    eprint!("{}", log_text(&logs));
    say(yaml::write(std::slice::from_ref(&result))?.trim_end());
    match case.expect {
        Some(expected) if !is_met(&expected, &result) => {
            bail!("that is not what was recorded:\n{}", diff(&expected, &result, ["recorded", "replayed"])?)
        }
        Some(_) => eprintln!("That is what was recorded."),
        None => {}
    }
    Ok(())
}

async fn load(plugin: &Path, cache: &CacheArgs) -> Result<Component> {
    cache.sandbox()?.load(&read_component(plugin)?.0).await.with_context(|| format!("cannot load {}", plugin.display()))
}

/// Returns a word for how it passed, or nothing if the file holds only objects.
async fn try_case(component: &Component, file: &Path, crds: &[Value], update: bool) -> Result<Option<&'static str>> {
    let Some(mut case) = Case::read(file)? else { return Ok(None) };
    case.crds = crds.to_vec();
    if case.has_steps() {
        return run_steps(component, &case).await.map(|()| Some("ok"));
    }
    let (result, logs) = match case.call_webhook(component).await? {
        Some(called) => called,
        None => {
            let trial = Trial::new(component, &case).await?;
            // First, since it explains many a wrong plan, and no update can mend it.
            if let Some(report) = trial.undeclared_field().await? {
                bail!(report);
            }
            trial.run().await?
        }
    };
    match &case.expect {
        Some(expected) if is_met(expected, &result) => Ok(Some("ok")),
        _ if update => {
            let text = yaml::text_of(file, yaml::Limit::OBJECTS)?;
            let (file, mode) = (file.canonicalize()?, file.metadata()?.permissions().mode());
            write_atomically(&file, Case::with_expectation(&text, &result)?.as_bytes(), mode)?;
            Ok(Some("updated"))
        }
        expected => {
            let diff = diff(expected.as_ref().unwrap_or(&Value::Null), &result, ["expected", "planned"])?;
            bail!(
                "{}{diff}{}",
                case.description.lines().map(|line| format!("{line}\n")).collect::<String>(),
                log_text(&logs)
            )
        }
    }
}

async fn run_steps(component: &Component, case: &Case) -> Result<()> {
    let mut logs = Vec::new();
    let result = case.run_steps(component, &mut logs).await;
    result.map_err(|error| anyhow!("{error:#}\n{}", log_text(&logs)))
}

fn log_text(logs: &[LogLine]) -> String {
    logs.iter().map(|line| format!("log {:?}: {}\n", line.level, one_line(&line.message))).collect()
}

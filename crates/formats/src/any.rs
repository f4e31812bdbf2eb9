//! Tells the formats apart, and reads any of them as one declaration.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{bail, ensure};
use model::acl::{Acl, Pattern, Permission};
use model::declaration::DeclaredConnector;
use model::declaration::{Declaration, DeclaredTopic, DeclaredUser};
use model::{configs, grant, names, regroup};

use super::files::{self, File, Tree};
use super::native::{self, Context, Reading};
use super::problems::Problems;
use super::{gitops, julie, strimzi, yaml};

/// What the file of another tool declares, with every name as it is written.
#[derive(Default)]
pub struct Foreign {
    pub topics: BTreeMap<String, DeclaredTopic>,
    pub acls: BTreeSet<Acl>,
    pub users: BTreeMap<String, DeclaredUser>,
    pub connectors: BTreeMap<String, DeclaredConnector>,
    /// The topic prefixes to which it limits deletion, and those that it never deletes under.
    pub deletable: Vec<String>,
    pub spared: Vec<String>,
    /// The users whose undeclared ACLs it removes.
    pub principals: Vec<String>,
    pub warnings: Problems,
    pub blockers: Problems,
}

/// The error is [`Problems`] where the files could be opened. `settings` is called only for JulieOps' files.
pub fn read(
    tree: &dyn Tree,
    paths: &[PathBuf],
    context: &Context,
    settings: impl FnOnce(&[File]) -> anyhow::Result<julie::Settings>,
) -> anyhow::Result<Reading> {
    let (files, mut problems) = (files::yaml_files(tree, paths)?, Problems::default());
    let documents = yaml::parse(&files, &mut problems);
    // One key that only the native format has settles it, so that a stray key there is reported as one.
    let is_native = documents.iter().any(native::recognises);
    let foreign = if !is_native && documents.iter().any(strimzi::recognises) {
        strimzi::read(&documents, problems)
    } else if !is_native && documents.iter().any(julie::recognises) {
        // Roles become ACLs here, and the cluster's provider decides where those are kept.
        let mut settings = settings(&files)?;
        settings.rbac = false;
        julie::read(tree, &files, julie::base_of(tree, &paths[0]), &settings)?.into_foreign(&settings)
    } else if !is_native && documents.iter().any(gitops::recognises) {
        ensure!(files.len() == 1, "these are kafka-gitops' files. Give only the main one, which names the others.");
        drop(documents);
        gitops::read(tree, files[0].name.as_ref())?.into_foreign()
    } else {
        return Ok(native::read_documents(tree, &documents, problems, context)?);
    };
    ensure!(
        !matches!(context.selection, native::Selection::Named(_)),
        "these files have no environments, since their names are taken as written"
    );
    foreign.declare()
}

impl Foreign {
    fn declare(mut self) -> anyhow::Result<Reading> {
        if self.blockers.errors() > 0 {
            return Err(self.blockers.into());
        }
        for (key, value) in self.topics.values_mut().flat_map(|topic| topic.configs.iter_mut()) {
            *value = configs::normalise(key, value).unwrap_or_else(|_| value.clone());
        }
        let mut declaration = Declaration::default();
        // Here a prefix is left alone whole, so it can be spared only if nothing under it is declared.
        let rules = || self.acls.iter().map(|acl| &acl.rule.name);
        let is_unused = |prefix: &String| !self.topics.keys().chain(rules()).any(|name| name.starts_with(prefix));
        let (ignored, mixed): (Vec<_>, Vec<_>) =
            self.spared.iter().cloned().partition(|prefix| names::check_topic(prefix).is_ok() && is_unused(prefix));
        let is_clear =
            |prefix: &String| !mixed.iter().any(|other| other.starts_with(prefix) || prefix.starts_with(other));
        declaration.scope.prefixes =
            self.deletable.into_iter().filter(|p| grant::check_prefix(p).is_ok() && is_clear(p)).collect();
        declaration.ignore = ignored;
        declaration.scope.principals = self.principals;

        let (grants, mut unfit) = regroup::into_declared(self.acls);
        // To Kafka a prefixed `*` is no wildcard, so it lets nobody in.
        unfit.retain(|Acl { rule, .. }| {
            (rule.pattern, &*rule.name, rule.permission) != (Pattern::Prefixed, "*", Permission::Allow)
        });
        if let Some(acl) = unfit.first() {
            let why = acl.rule.check().err().unwrap_or_else(|| "Its principal is not “User:” and a name.".into());
            bail!("only the tool's own command can make the ACL “{acl}”. {why}");
        }
        let declaration =
            Declaration { topics: self.topics, users: self.users, connectors: self.connectors, grants, ..declaration };
        Ok(Reading { declaration, others: Vec::new(), warnings: self.warnings, is_foreign: true })
    }
}

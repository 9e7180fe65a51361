//! Any program that speaks the protocol. All that is known of it is in its table.

use super::Dialect;
use crate::agent::acp::session;
use crate::agent::driver::Product;

pub const PRODUCT: Product = Product {
    title: "the agent",
    program: "",
    npm_package: None,
    config_folder: ".cache/redfirst",
    config_variable: None,
    reports_cost: false,
    open: |setup| session::open(setup, &DIALECT),
};

pub const DIALECT: Dialect = Dialect {
    tools: &[],
    instructions: None,
    prepare: |setup, _| {
        setup.agent.model.as_ref().inspect(|model| setup.conversation.set("REDFIRST_MODEL", model));
        Ok(Vec::new())
    },
    takes_servers: true,
    notices: &[],
    recorded_results: None,
    unusable: |_| None,
};

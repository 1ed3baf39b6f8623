//! What the SAM transform will make of a template, as far as Longhaul must know when it runs first.

use crate::node::Node;
use crate::references::Reference;
use crate::resource::{condition_of, type_of};

/// The properties from which SAM makes `<Id>Role`. The function depends on it, not the reverse.
pub(crate) const ROLE_PROPERTIES: [&str; 4] =
    ["AssumeRolePolicyDocument", "PermissionsBoundary", "Policies", "RolePath"];

/// The alias waits for what this property names, such as an alarm. The function does not.
pub(crate) const ALIAS_PROPERTY: &str = "DeploymentPreference";

/// SAM resolves `Fn.Alias` and the like to the resources that it generates.
#[rustfmt::skip]
const GENERATED: [&str; 10] = [
    "Alias", "ApiKey", "Deployment", "DestinationQueue", "DestinationTopic", "DomainName", "Stage",
    "UsagePlan", "UsagePlanKey", "Version",
];

/// The starts of the IDs that SAM gives to what several APIs may share.
pub(crate) const SHARED_BY_APIS: [&str; 4] =
    ["ServerlessUsagePlan", "ServerlessApiKey", "ApiGatewayDomainName", "RecordSetGroup"];

/// The resources that SAM makes of one, in groups that CloudFormation creates in turn.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// The resource that keeps the logical ID, and gets its `DependsOn`.
    Main,
    Role,
    /// The version, the alias and its deployment group.
    Alias,
    /// Permissions, event sources, stages, domains, data sources and all else.
    Rest,
}

impl Part {
    /// Each waits for the one before it.
    pub const ALL: [Self; 4] = [Self::Role, Self::Main, Self::Alias, Self::Rest];

    /// The first part that SAM writes this property into.
    #[rustfmt::skip]
    pub fn of(kind: &str, property: &str) -> Self {
        match (kind, property) {
            ("Function" | "StateMachine", _) if ROLE_PROPERTIES.contains(&property) => Self::Role,
            ("Function" | "StateMachine", "Role" | "Tags" | "DeadLetterQueue" | "EventInvokeConfig")
                => Self::Role,
            ("Function" | "StateMachine",
                ALIAS_PROPERTY | "ProvisionedConcurrencyConfig" | "VersionDescription")
                => Self::Alias,
            ("Function" | "StateMachine", "Events" | "FunctionUrlConfig")
            | ("Api" | "HttpApi" | "WebSocketApi",
                "AccessLogSetting" | "AccessLogSettings" | "CanarySetting" | "DefaultRouteSettings"
                | "Domain" | "MethodSettings" | "RouteSettings" | "StageVariables" | "Variables")
            | ("WebSocketApi", "Auth" | "Routes")
            | ("GraphQLApi",
                "ApiKeys" | "Cache" | "DataSources" | "DomainName" | "Functions" | "Resolvers"
                | "SchemaInline" | "SchemaUri")
                => Self::Rest,
            _ => Self::Main,
        }
    }

    /// The part that has a resource whose ID is that of its source followed by `suffix`.
    pub fn with_suffix(kind: &str, properties: Option<&Node>, suffix: &str) -> Self {
        let alias = properties.and_then(|all| all.get("AutoPublishAlias")?.text());
        match kind {
            "Function" | "StateMachine" if suffix == "Role" => Self::Role,
            _ if alias.is_some() && suffix.strip_prefix("Alias") == alias => Self::Alias,
            _ => Self::Rest,
        }
    }
}

/// The attributes and properties that the resource itself waits for. SAM moves the others to
/// resources that come after it.
pub(crate) fn own_values(resource: &Node) -> impl Iterator<Item = &Node> {
    let kind = kind(resource);
    let attributes = resource.entries().filter(move |(key, _)| match *key {
        "Connectors" => false,
        "Properties" => kind.is_none(),
        _ => true,
    });
    let properties = resource.section("Properties").filter(move |(property, _)| {
        kind.is_some_and(|kind| matches!(Part::of(kind, property), Part::Main | Part::Role))
    });
    attributes.chain(properties).map(|(_, value)| value)
}

/// The values of an event that SAM may write into a policy of the function's role.
pub(crate) fn granted_by_event(event: &Node) -> impl Iterator<Item = &Node> {
    let is_kafka = type_of(event) == "MSK";
    event.section("Properties").filter_map(move |(property, value)| match property {
        "Cluster"
        | "Broker"
        | "DestinationConfig"
        | "KmsKeyArn"
        | "SchemaRegistryConfig"
        | "SecretsManagerKmsKeyId"
        | "SourceAccessConfigurations" => Some(value),
        "Stream" if is_kafka => Some(value),
        _ => None,
    })
}

/// Whether an order between two resources survives SAM. One that is `by_reference` is a `Ref` in
/// the later one's `Metadata`, and any other a `DependsOn`.
pub(crate) fn keeps_order(later: &Node, earlier: &Node, by_reference: bool) -> bool {
    match (kind(later), kind(earlier)) {
        // No resource keeps a connector's ID. SAM mends only a `DependsOn` from another type.
        (Some("Connector"), Some("Connector")) => false,
        (_, Some("Connector")) if by_reference => false,
        // SAM drops the `Metadata` of these.
        (Some("Application" | "LayerVersion"), _) => !by_reference,
        // SAM drops both its `Metadata` and its `Condition`.
        (Some("WebSocketApi"), _) => condition_of(earlier).is_none(),
        _ => true,
    }
}

/// `Function` for an `AWS::Serverless::Function`: also the name of its section in `Globals`.
pub(crate) fn kind(resource: &Node) -> Option<&str> {
    type_of(resource).strip_prefix("AWS::Serverless::")
}

/// `Alias` for `${Fn.Alias}` or `!Ref Fn.Alias`, given that `Fn` is a serverless resource.
pub(crate) fn generated_part<'a>(reference: &'a Reference<'_>) -> Option<&'a str> {
    let part = match reference.name.split_once('.') {
        Some((_, part)) => part,
        None => reference.attribute.as_deref()?.text()?.split('.').next()?,
    };
    GENERATED.contains(&part).then_some(part)
}

/// Whether this is `Fn.Alias`, or the ID that SAM gives it, for the function `source`.
pub(crate) fn names_alias(reference: &Reference<'_>, source: &str) -> bool {
    generated_part(reference) == Some("Alias")
        || reference.name.strip_prefix(source).is_some_and(|rest| rest.starts_with("Alias"))
}

/// The ends of a connector, which it names by plain logical IDs.
pub(crate) fn connected(resource: &Node) -> impl Iterator<Item = &str> {
    ["Source", "Destination"]
        .into_iter()
        .filter(|_| kind(resource) == Some("Connector"))
        .filter_map(|end| resource.at(&["Properties", end]))
        .flat_map(Node::one_or_many)
        .filter_map(|end| end.get("Id")?.text())
}

/// The resource that SAM changes to call this event's function, which it then depends on.
pub(crate) fn event_source(event: &Node) -> Option<&str> {
    let (property, implicit) = match event.get("Type")?.text()? {
        "Api" => ("RestApiId", Some("ServerlessRestApi")),
        "HttpApi" => ("ApiId", Some("ServerlessHttpApi")),
        "S3" => ("Bucket", None),
        "Cognito" => ("UserPool", None),
        _ => return None,
    };
    match event.at(&["Properties", property]) {
        Some(source) => source.argument_of("Ref").unwrap_or(source).text(),
        None => implicit,
    }
}

/// Whether packaging has yet to replace a path in this resource by the hash of what is there.
pub(crate) fn has_local_code(resource: &Node) -> bool {
    ["CodeUri", "Content", "ContentUri", "DefinitionUri"]
        .iter()
        .filter_map(|property| resource.at(&["Properties", property])?.text())
        .any(|location| !location.starts_with("s3://"))
}

use longhaul_core::{Secret, UrlPolicy};
use longhaul_engine::ports::{Delivery, Fault};

use crate::server::{Act, SECRET, Server, aws_at, closed_port, ok};

async fn put(origin: &str, target: &str) -> Result<u16, Fault> {
    let url = UrlPolicy::new("us-east-1", origin).unwrap().admit(&format!("{origin}{target}"));
    aws_at(origin).put(&url.unwrap(), &Secret::new("{}".to_owned())).await
}

#[tokio::test]
async fn an_answer_goes_to_the_url_as_it_was_signed_with_no_content_type() {
    let target = "/arn%3Aaws%3acloudformation%3Astack/a%2Fb%7CDb|1?X-Amz-Credential=A%2F1&Signature=a%2Bb+c%3D&e=";
    let server = Server::following([ok()]);
    assert_eq!(put(&server.origin, target).await, Ok(200));
    let request = &server.requests()[0];
    assert_eq!((&*request.method, &*request.target, &*request.body), ("PUT", target, "{}"));
    assert!(!request.headers.contains("content-type"), "{}", request.headers);
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let header = "location: /elsewhere".to_owned();
    let server =
        Server::following([Act::Respond { status: 307, header, body: String::new() }, ok()]);
    assert_eq!(put(&server.origin, "/a").await, Ok(307));
}

#[tokio::test]
async fn a_failed_put_names_its_cause_but_not_its_url() {
    let (_held, closed) = closed_port();
    let server = Server::following([Act::HangUp]);
    for (origin, cause) in [(&closed, "no connection"), (&server.origin, "connection was lost")] {
        let Fault(text) = put(origin, &format!("/{SECRET}?{SECRET}")).await.unwrap_err();
        assert!(text.contains(cause) && !text.contains(SECRET), "{text}");
    }
}

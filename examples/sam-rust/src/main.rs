//! Waits until a port accepts connections. One function serves as `OnEvent` and `IsComplete`.

use std::time::Duration;

use lambda_runtime::{Error, LambdaEvent, service_fn};
use longhaul_types::{Event, HandlerResult, Notes, Object, RequestType};
use tokio::net::TcpStream;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(5);

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    lambda_runtime::run(service_fn(handle)).await
}

async fn handle(
    LambdaEvent { payload: event, .. }: LambdaEvent<Event>,
) -> Result<HandlerResult, Error> {
    let complete =
        |is_complete| HandlerResult { is_complete: Some(is_complete), ..HandlerResult::default() };
    // The first call is OnEvent's, and there is nothing to start.
    if event.longhaul.poll == 0 {
        return Ok(HandlerResult::default());
    }
    if event.request_type == RequestType::Delete {
        return Ok(complete(true));
    }
    let address = event.resource_properties.get("Address").and_then(|it| it.as_str());
    let connection =
        timeout(PATIENCE, TcpStream::connect(address.ok_or("Address is missing")?)).await;
    Ok(match connection.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(stream) => {
            let ip = stream.peer_addr()?.ip().to_string();
            HandlerResult {
                data: Some(Object::from_iter([("Ip".to_owned(), ip.into())])),
                ..complete(true)
            }
        }
        Err(error) => {
            let notes = Notes { progress: Some(error.to_string()), ..Notes::default() };
            HandlerResult { longhaul: Some(notes), ..complete(false) }
        }
    })
}

use paperclip_core::control::{Decided, Refusal};
use paperclip_package::{COMPANY, ImportRequest, MAX_BYTES, PackageSource, is_part};

use crate::address::Address;
use crate::repository::Repository;

/// The same request, with the files of its package if that is in a repository. Only the board may ask for this.
pub async fn fetch_package(request: ImportRequest) -> Decided<ImportRequest> {
    let PackageSource::Github { url } = &request.source else { return Ok(request) };
    let address = Address::parse(url)?;
    let folder = address.path.strip_suffix(COMPANY).unwrap_or(&address.path).trim_end_matches('/');
    let repository = Repository::fetch(&address).await?;
    let mut blobs = repository.beneath(folder);
    if !blobs.keys().any(|path| path.eq_ignore_ascii_case(COMPANY)) {
        let companies: Vec<_> =
            blobs.keys().filter_map(|path| path.strip_suffix("/COMPANY.md")).take(30).collect();
        let advice = match &companies[..] {
            [] => "Name the folder of one company, as in `URL#main:folder`.".to_owned(),
            all => format!("Name one of these folders, as in `URL#:folder`: {}.", all.join(", ")),
        };
        return Err(Refusal::invalid(
            "invalid_package",
            format_args!("That address has no {COMPANY}. {advice}"),
        ));
    }
    blobs.retain(|path, _| is_part(path));
    let blobs = repository.without_links("the package", blobs).await?;
    if blobs.values().map(|blob| blob.size).sum::<usize>() > MAX_BYTES {
        return Err(Refusal::invalid(
            "limit_exceeded",
            "The package is larger than 64 MiB. Shorten it, or split it.",
        ));
    }
    let files = repository.read(blobs).await?.into_iter().map(|(path, bytes)| (path, bytes.into())).collect();
    Ok(ImportRequest {
        source: PackageSource::Inline { root_path: None, files },
        pinned_url: Some(format!("{}#{}:{folder}", address.url, repository.commit)),
        ..request
    })
}

//! The `Spec` derive. Its attributes are documented in `saltern-sdk`.

#![forbid(unsafe_code)]

mod attributes;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::{Map, Value, json};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Ident, Result};

use attributes::{FieldOptions, KindOptions, documentation};

/// Derives a type's JSON form, its schema and, with `kind` or `function`, its entry in the manifest.
#[proc_macro_derive(Spec, attributes(spec))]
pub fn derive_spec(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = syn::parse_macro_input!(input as DeriveInput);
    let code = match &input.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) => {
            derive_struct(&input, fields)
        }
        Data::Enum(variants) => derive_enum(&input.ident, variants),
        _ => Err(Error::new_spanned(&input.ident, "`Spec` needs named fields, or a plain enum")),
    };
    code.unwrap_or_else(Error::into_compile_error).into()
}

/// An object's JSON without its closing brace, so that more members can follow.
fn left_open(object: &Value) -> String {
    let text = object.to_string();
    format!("{},", text.strip_suffix('}').unwrap_or(&text))
}

fn derive_struct(input: &DeriveInput, fields: &FieldsNamed) -> Result<TokenStream> {
    let (mut schema, mut readers, mut writers) = (Vec::new(), Vec::new(), Vec::new());
    let (mut required, mut replacing) = (Vec::new(), Vec::new());
    for (index, field) in fields.named.iter().enumerate() {
        let options = FieldOptions::parse(field)?;
        let (ident, ty, name) = (&field.ident, &field.ty, &options.name);
        let mut head = json!({ "description": documentation(&field.attrs) });
        if !options.note.is_empty() {
            head["x-saltern"] = Value::Object(options.note.clone());
        }
        let comma = if index == 0 { "" } else { "," };
        let head = format!("{comma}{}:{}", json!(name), left_open(&head));
        schema.push(quote!(Rope::Text(#head), <#ty as Field>::SCHEMA, Rope::Text("}")));
        readers.push(if options.default {
            quote!(#ident: take::<Option<#ty>>(&mut object, #name)?.unwrap_or_default())
        } else {
            quote!(#ident: take(&mut object, #name)?)
        });
        writers.push(quote!(put(&mut object, #name, &self.#ident);));
        if options.note.contains_key("replace") {
            replacing.push(name.clone());
        }
        if options.required {
            required.push(name.clone());
        }
    }
    let head = format!(
        r#""type":"object","additionalProperties":false,"required":{},"properties":{{"#,
        json!(required)
    );
    let ident = &input.ident;
    let kind = derive_kind(input, &replacing)?;
    Ok(quote! {
        const _: () = {
            use ::saltern_sdk::derive_support::{Field, Kind, Object, Rope, Signature, Value, members, put, take};
            impl Field for #ident {
                const SCHEMA: Rope = Rope::List(&[Rope::Text(#head), #(#schema,)* Rope::Text("}")]);
                fn from_json(value: Value) -> ::saltern_sdk::Result<Self> {
                    let mut object = members(value)?;
                    Ok(Self { #(#readers),* })
                }
                fn to_json(&self) -> Value {
                    let mut object = Object::new();
                    #(#writers)*
                    Value::Object(object)
                }
            }
            #kind
        };
    })
}

fn derive_kind(input: &DeriveInput, replacing: &[String]) -> Result<TokenStream> {
    let KindOptions { name, functions, beacon, mut traits } = KindOptions::parse(&input.attrs)?;
    let ident = &input.ident;
    let entry = |name: &str, traits: &Map<String, Value>| {
        let traits = String::from_iter(traits.iter().map(|(key, it)| format!("\"{key}\":{it},")));
        let schema = left_open(&json!({ "description": documentation(&input.attrs) }));
        let head = format!(r#"{{{}:{{{traits}"schema":{schema}"#, json!(name));
        quote!(Rope::List(&[Rope::Text(#head), <Self as Field>::SCHEMA, Rope::Text("}}}")]))
    };
    let writes = traits.remove("writes").is_some();
    let kind = name.map(|name| {
        let manifest = entry(&name, &traits);
        quote! {
            impl Kind for #ident {
                const NAME: &'static str = #name;
                const REPLACING: &'static [&'static str] = &[#(#replacing),*];
                const MANIFEST: Rope = #manifest;
            }
        }
    });
    let signature = functions.split_first().map(|(name, aliases)| {
        let traits = [("aliases".into(), json!(aliases)), ("writes".into(), json!(writes))];
        let manifest = entry(name, &Map::from_iter(traits));
        quote! {
            impl Signature for #ident {
                const NAMES: &'static [&'static str] = &[#(#functions),*];
                const WRITES: bool = #writes;
                const MANIFEST: Rope = #manifest;
            }
        }
    });
    let settings = beacon.map(|name| {
        let manifest = entry(&name, &Map::new());
        quote! {
            impl ::saltern_sdk::Settings for #ident {
                const BEACON: &'static str = #name;
                const MANIFEST: Rope = #manifest;
            }
        }
    });
    Ok(quote!(#kind #signature #settings))
}

fn derive_enum(ident: &Ident, data: &DataEnum) -> Result<TokenStream> {
    let (mut variants, mut names) = (Vec::new(), Vec::new());
    for variant in &data.variants {
        if !variant.fields.is_empty() {
            return Err(Error::new_spanned(variant, "a `Spec` enum's variants hold no data"));
        }
        variants.push(&variant.ident);
        let renamed = attributes::renamed(&variant.attrs)?;
        names.push(renamed.unwrap_or_else(|| kebab_case(&variant.ident.unraw().to_string())));
    }
    let schema = format!(r#""enum":{}"#, json!(names));
    Ok(quote! {
        const _: () = {
            use ::saltern_sdk::derive_support::{Field, Rope, Value, unexpected};
            impl Field for #ident {
                const SCHEMA: Rope = Rope::Text(#schema);
                fn from_json(value: Value) -> ::saltern_sdk::Result<Self> {
                    match value.as_str() {
                        #(Some(#names) => Ok(Self::#variants),)*
                        _ => Err(unexpected(concat!("one of" #(, " `", #names, "`")*))),
                    }
                }
                fn to_json(&self) -> Value {
                    Value::from(match self { #(Self::#variants => #names),* })
                }
            }
        };
    })
}

fn kebab_case(name: &str) -> String {
    let mut kebab = String::new();
    let mut after_lower_case = false;
    for letter in name.chars() {
        if letter.is_uppercase() && after_lower_case {
            kebab.push('-');
        }
        after_lower_case = letter.is_lowercase();
        kebab.extend(letter.to_lowercase());
    }
    kebab
}

// The host supplies the evidence; all else, packages from npm included, is bundled.
export default { external: [/^redfirst:/] };

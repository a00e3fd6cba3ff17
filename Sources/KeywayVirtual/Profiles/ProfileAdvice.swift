/// Remedies for a profile that cannot be read.
package enum ProfileAdvice: Advice {
    case seeMembers

    package var text: String { "the JSON of a built-in profile shows all the members" }
}

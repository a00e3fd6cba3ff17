/// The remedies of this module that a front end may word differently.
package enum StorageAdvice: Advice {
    case chooseDataFolder

    package var text: String { "choose a data folder that you may write to" }
}

"""Words that say nothing of what is asked: grammar, courtesy and go-aheads.

Nothing here makes a finding. A language that is missing is still compared, only with all of its words.
"""

ENGLISH = """
a about above after again all already also am an and another any anything are as at back be because been before being
both but by can could did do does doing done each either else even ever every everything for from get gets getting give
goes gonna got had has have having he her here him his how i if in into is it its just let lets like may maybe
me might more most much must my need needs now of off on once one ones only or other our out over own same shall she
should so some something still such than that thats the their them then there these they thing things this those though
through to too two up us very via want was way we well were what whats when where which while who why will with would
yet
you your first second next last rest three option step part
actually ah better bit correct
guess hello hey hi hm hmm idea keep know look looks mean nah nope oh
quick really right say see seems sense sorry sound sounds start stop take tell
think try understand wait wonder wondering work worked working works wrong
"""
FRENCH = """
à ai alors as au aussi aux avec avez bien bon ça ca ce cela ces cet cette comme dans de des donc du elle en encore est
et être fais fait faire faut il ils je la le les leur ma maintenant mais me mes moi mon ne nous on ou où par peut peux
plus pour pourrais pouvez puis que quel qui quoi sa se ses si son sont suis sur ta te tes toi ton toujours tous tout
très tu un une veux vos votre vous
bonjour marche non plaît plait stp svp va
"""
OTHERS = """
aber alle auch auf aus bei bitte das dass dem den der die dies diese du ein eine einen es für ich im ist
jetzt kannst mach mal mit nein noch nun oder sie sind und von wie wir zu zum zur
ahora al algo como con del el eso esta este esto favor haz hazlo las lo los
mi para pero podés por puedes qué su todo una unos ya
agora ao com da das dos ela ele em essa esse faça isso mas na nos os pode um uma você
adesso anche che di favore gli nel per puoi questo
dat dit een ga graag het kun maar met naar nee nu ook van voor
а бы вот все всё вы для же за из или как мне можешь мы на нет но ну он от по пожалуйста
сделай так теперь то тут ты уже что это
그리고 이거 좀 주세요 해줘 해주세요
"""
GO_AHEADS = """
agree agreed ahead alright approve approved awesome carry continue cool exactly excellent fine go going good great lgtm nice
ok okay perfect please pls proceed resume retry sure thank thanks yeah yep yes yup
accord allez continuer continuez merci oui ouais parfait super vas
danke gut ja passt weiter adelante bueno continúa continua dale gracias perfecto sí sigue vale obrigado sim avanti bene grazie
sì vai verder да давай дальше ок отлично продолжай продолжи спасибо хорошо 계속 계속해 계속해줘 네 응 좋아 진행 진행해 진행해줘
"""
# They turn a request into its opposite, so they are compared: "add comments" is not "never add comments".
NEGATIONS = """
not no never without don't dont pas jamais sans nicht nie kein keine keinen ohne nunca sin
não sem mai senza niet geen nooit не никогда без
"""
# Where one request ends and the next begins.
JOINERS = "and then but et puis mais und dann y luego e и потом"
UNSPACED_JOINERS = "然後 然后 並且 并且 そして"
# The same kinds, for writing without spaces; longer ones come first.
UNSPACED = """
お願いします ありがとう ください 続けて 進めて 大丈夫 します おねがい お願い はい して です ます これ それ を は が に の も ね よ
沒問題 没问题 可不可以 一下 幫我 帮我 麻煩 麻烦 可以 繼續 继续 開始 开始 謝謝 谢谢 這個 这个 那個 那个 這樣 这样 我們 我们
現在 现在 目前 另外 還是 还是 但是 所以 因為 因为 如果 什麼 什么 應該 应该 覺得 觉得 看看 好像 就是
請 请 好 的 了 嗎 吗 吧 呢 啊 我 你 是 也 就 都 先 再 把 在 有 和 跟
"""
UNSPACED_NEGATIONS = "不要 不用 不准 別再 别再 禁止 ないで"

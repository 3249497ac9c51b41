import json
import unicodedata

import pytest

from crfrepair import clean

FLUENT_CASES = """
Este tren va hacia el este.
El viento sopla del este, pero no llueve.
Me gusta este, pero es caro.
Este, en cambio, es más barato.
Este, sin embargo, no funciona.
Los puntos son norte, sur, este, oeste.
¿Quieres este o aquel?
Este es mi hermano.
este año no hay vacaciones
Y este, ¿cuánto vale?
Este me gusta más.
Ella ha dicho que no ha comido.
He perdido las llaves.
Ja, ja, ja, qué gracioso.
Qué frío hace, ¿eh?
¡Eh, tú! Ven aquí.
Ah, ya entiendo.
Ajá, eso es.
Ujú, te escucho.
Sí, sí, claro que voy.
No, no, no quiero más.
No, no lo sabía.
Vale, vale, ya lo hago.
Necesito un tornillo de 8 mm.
La batería es de 60 Ah.
Vive en EE. UU. desde niño.
No digas "eh" en la entrevista.
La palabra em no existe en español.
Bueno, pues nos vemos luego.
O sea, no me parece justo.
Es domingo, o sea que está cerrado.
Pues nada, mañana seguimos.
Te digo que no tengo hambre.
Cuando digo mañana, digo mañana.
Perdón, ¿tiene hora?
Le pidió perdón a su madre.
Llegué tarde, perdón, había mucho tráfico.
Es bilingüe, es decir, habla dos idiomas.
Vive en la capital, es decir, en Lima.
Lo mejor es decir la verdad.
Pedí agua, no vino.
Viene el jueves, no el viernes.
puedes venir el jueves o el viernes
Siempre como como un lobo.
Ese vino vino de Chile.
Deja el sobre sobre la mesa.
El bus para para recoger gente.
El pez nada, nada más.
Lo que es es un robo.
Lo que pasó, pasó.
Me preguntó que qué hacía.
Sé que se fue temprano.
A mí mi trabajo me encanta.
Esta está rota.
La sopa está muy, muy caliente.
era una casa grande grande
Habla rápido, rápido, sin respirar.
Casi casi me caigo.
Poco a poco se aprende.
Iba de pueblo en pueblo.
Llovía y llovía y llovía.
Pase lo que pase, te llamo.
Quiero más y más y más.
La puerta de la casa de la esquina es azul.
Voy a ir a ver a mi tía.
Creo que dijo que quería que fuéramos.
Ni come, ni duerme, ni habla.
Estuve en Quito, en Lima y en Cali.
mi número es seis seis dos dos cinco
El marcador quedó 3-3.
La clave es 4 4 1 1.
Se escribe ce, a, erre, erre, o.
Viajaron a Bora Bora en mayo.
Toc, toc, ¿hay alguien?
Y bla bla bla toda la tarde.
Espera, espera, ya voy.
Comparamos el pre- y el posoperatorio.
La casa —la de la esquina— se vendió.
A: El color es rojo.\\nB: Rojo me gusta.
Mándame el link del meeting por email.
"""
DISFLUENT_CASES = """
Quiero, eh, un vaso de agua. => Quiero un vaso de agua.
Está en el, em, segundo cajón. => Está en el segundo cajón.
Vamos a, mmm, la playa. => Vamos a la playa.
eh quiero eh cancelar la cita => quiero cancelar la cita
Eeeh, no me acuerdo. => No me acuerdo.
Ehm, ¿dónde está el baño? => ¿Dónde está el baño?
¿Em, a qué hora abren? => ¿A qué hora abren?
¡Eh, qué bonito día! => ¡Qué bonito día!
Eh... nadie me avisó. => Nadie me avisó.
Em, última pregunta para todos. => Última pregunta para todos.
Este, no sé qué decirte. => No sé qué decirte.
Necesito, este, otro día. => Necesito otro día.
Este... este libro es mío. => Este libro es mío.
Este, este camino es más corto. => Este camino es más corto.
Quería, esteee, pedirte algo. => Quería pedirte algo.
este yo creo que sí => yo creo que sí
Sí, eh, ya lo vi. => Sí, ya lo vi.
Bueno, eh, empezamos mañana. => Bueno, empezamos mañana.
Mi vecina, eh, tiene tres gatos. => Mi vecina tiene tres gatos.
Trae peras, eh, uvas y nueces. => Trae peras, uvas y nueces.
Si llueve, eh, nos quedamos. => Si llueve, nos quedamos.
Cuando llegues, eh, llámame. => Cuando llegues, llámame.
Es caro, eh, pero vale la pena. => Es caro, pero vale la pena.
Ana, eh, ¿puedes venir? => Ana, ¿puedes venir?
Me dijo: «Eh, mejor mañana». => Me dijo: «Mejor mañana».
Se rompió. Eh. Nadie lo vio. => Se rompió. Nadie lo vio.
ANA: Eh, buenos días a todos. => ANA: Buenos días a todos.
Eh, usa una broca de 6 mm. => Usa una broca de 6 mm.
Eh, el tren no ha llegado. => El tren no ha llegado.
Fue, eh, muy, muy largo. => Fue muy, muy largo.
Yo yo no lo sabía. => Yo no lo sabía.
Necesito necesito ayuda con esto. => Necesito ayuda con esto.
Dame la la llave. => Dame la llave.
Es que, es que no puedo. => Es que no puedo.
¿Me, me puedes ayudar? => ¿Me puedes ayudar?
¿Dónde, dónde lo dejaste? => ¿Dónde lo dejaste?
¿Puedes, puedes cerrar la puerta? => ¿Puedes cerrar la puerta?
Vivimos en, en, en el centro. => Vivimos en el centro.
fuimos a la a la tienda => fuimos a la tienda
Queríamos, eh, queríamos salir temprano. => Queríamos salir temprano.
Quiero la, este, la otra. => Quiero la otra.
el el código es dos dos uno => el código es dos dos uno
Fuimos a la bib- biblioteca. => Fuimos a la biblioteca.
Qu- qué hora es ahora. => Qué hora es ahora.
Y-y-y luego nos fuimos. => Y luego nos fuimos.
Compró una ca- una camisa. => Compró una camisa.
Mándame el, el link del, eh, meeting. => Mándame el link del meeting.
Llego el jueves, digo, el viernes. => Llego el viernes.
Son las cuatro, perdón, las cinco. => Son las cinco.
Necesito tres, digo, cuatro entradas. => Necesito cuatro entradas.
Gira a la izquierda, perdón, a la derecha. => Gira a la derecha.
Vive en Toledo, o sea, en Segovia. => Vive en Segovia.
Viene en marzo, es decir, en abril. => Viene en abril.
Píntala de verde, mejor dicho, de azul. => Píntala de azul.
Habla con Teresa, quiero decir, con Julia. => Habla con Julia.
Es a las dos, no, a las tres. => Es a las tres.
ponlo en la nevera no perdón en el congelador => ponlo en el congelador
¿Vienes el sábado, digo, el domingo? => ¿Vienes el domingo?
Trae la escoba, digo, la pala. => Trae la pala.
Cuesta veinte, perdón, treinta euros. => Cuesta treinta euros.
Él, eh, digo, ella firmó la carta. => Ella firmó la carta.
Compré un, una bufanda. => Compré una bufanda.
Y se se se se se se se se fueron. => Y se fueron.
"""


def parse_rows(text):
    return [row.replace("\\n", "\n") for row in text.strip().split("\n")]


@pytest.mark.parametrize("text", parse_rows(FLUENT_CASES))
def test_fluent_text_is_unchanged(text):
    assert clean(text) == text


@pytest.mark.parametrize(("verbatim", "expected"), [row.split(" => ") for row in parse_rows(DISFLUENT_CASES)])
def test_disfluencies_are_removed(verbatim, expected):
    assert clean(verbatim) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_unicode_normalization_form_is_ignored_and_preserved(form):
    verbatim, expected = "Eh, él él está, está allí.", "Él está allí."
    assert clean(unicodedata.normalize(form, verbatim)) == unicodedata.normalize(form, expected)
    assert clean("Creo que e\u0301l él viene.") == "Creo que él viene."


def test_tight_level_removes_markers():
    assert "Bueno" not in clean("Bueno, pues, vamos a casa.", level="tight")


def test_tag_reports_the_type_of_each_repair(cli):
    result = json.loads(cli("tag", "--to", "json", stdin="Quiero, eh, em, comprar la, eh, la mesa.")[1])
    actual = [
        (repair["type"], repair["reparandum"], repair["interregnum"])
        for repair in result["turns"][0]["repairs"]
    ]
    assert actual == [("abridged", [1, 1], [1, 3]), ("modification", [4, 5], [5, 6])]

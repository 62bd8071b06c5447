// The built-in table. Some messages fit two topics, so that there are confusions to look at.
import { expand, type Grammar } from "./grammar.js";
import { Random } from "./random.js";

export const topics = ["food", "music", "school", "sport", "travel", "weather"];
export const messageCount = 600;

const grammar: Grammar = {
  day: "today|tonight|tomorrow|on Monday|on Friday|this weekend|next week|after lunch",
  who: "Sam|Mia|Ravi|Noor|my sister|my dad|our neighbour|Lena",
  good: "great|amazing|awful|so good|a bit dull|better than last time",

  food: `shall we cook {dish} {day}?|the {dish} was {good}|{who} is making {dish} {day}|
    we are out of {grocery} and {grocery}|I'm hungry, is there any {dish} left?|
    does this recipe need {grocery}?|let's eat {dish} for dinner|{foodOrTravel}`,
  dish: "pizza|soup|pasta|curry|risotto|bread|porridge|apple pie|salad|stew",
  grocery: "milk|eggs|rice|butter|tomatoes|flour|cheese|onions",

  music: `{who} is learning the {instrument}|that {piece} was {good}|the band plays {style} {day}|
    have you heard the new {piece}?|I need to tune my {instrument} {day}|
    {who} sings {style} in a choir|turn it up, I love this {piece}|{musicOrSport}`,
  instrument: "guitar|piano|violin|banjo|flute|cello|trumpet",
  piece: "song|album|concert|melody|playlist|chorus",
  style: "jazz|rock|pop|folk|opera|hip hop",

  school: `the {subject} {task} is due {day}|can {who} help with my {subject} {task}?|
    our {subject} teacher is away {day}|I have to study {subject} {day}|the {subject} lesson was {good}|
    what mark did you get for the {task}?|I left my {task} in the classroom|{schoolOrSport}`,
  subject: "maths|history|biology|French|physics|geography|chemistry",
  task: "homework|essay|exam|project|quiz|worksheet",

  sport: `who won the {game} {contest}?|{who} plays {game} {day}|the {game} {contest} was {good}|
    {who} scored twice in the {contest}|our team lost at {game} again|
    the coach wants us at the gym {day}|{musicOrSport}|{schoolOrSport}`,
  game: "football|tennis|basketball|hockey|cricket|volleyball|rugby",
  contest: "match|final|game|tournament|cup",

  travel: `our {ride} to {city} leaves {day}|{who} booked a hotel in {city}|the trip to {city} was {good}|
    I can't find my {luggage}|is there a delay on the {ride} {day}?|
    pack your {luggage} for the {ride}|{foodOrTravel}|{travelOrWeather}`,
  ride: "train|flight|bus|ferry|night train",
  city: "Rome|Lisbon|Tokyo|Nairobi|Oslo|Lima|Delhi",
  luggage: "passport|suitcase|backpack|map|boarding pass",

  weather: `will it be {sky} {day}?|the forecast says {fall} {day}|it is so {sky} outside|
    take an umbrella, there is {fall} coming|{who} got caught in the {fall}|
    a {sky} morning, then {fall}|the temperature drops {day}|{travelOrWeather}`,
  sky: "sunny|cloudy|windy|cold|hot|foggy|freezing",
  fall: "rain|snow|hail|thunder|storm|drizzle",

  foodOrTravel: "we had {dish} in {city}|{who} made a reservation {day}",
  musicOrSport: "{who} has tickets for the stadium {day}|are you coming to practice {day}?",
  schoolOrSport: "no {game} class {day}|{who} came first in the competition",
  travelOrWeather: "is it {sky} in {city}?|the {ride} is stuck in the {fall}",
};

export function messages(): File {
  const random = new Random(2);
  const rows = new Map<string, string>();
  while (rows.size < messageCount) {
    const topic = topics[rows.size % topics.length]!;
    const text = expand(topic, grammar, random);
    if (!rows.has(text)) rows.set(text, `${topic},"${text}"\n`);
  }
  return new File(["label,text\n", ...rows.values()], "messages.csv");
}
